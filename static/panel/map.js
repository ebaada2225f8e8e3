// Selection on the map by pointer and keyboard. The checkboxes of the list hold the selection.
(() => {
  const map = document.getElementById("page-map");
  if (!map) return;
  const points = [...map.querySelectorAll("circle")];
  const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const MIN_DRAG_PIXELS = 5;
  const MAX_CLICK_PIXELS = 20;
  let currentPoint = null;
  let dragStart = null;
  const dragRectangle = document.createElementNS(map.namespaceURI, "rect");

  const getCheckbox = (point) => document.getElementById(`tick-${point.dataset.page}`);
  const getPosition = (point) => [point.cx.baseVal.value, point.cy.baseVal.value];
  const listActivePoints = () => points.filter((point) => !point.classList.contains("dimmed"));

  function getPointerPosition({ clientX, clientY }) {
    const { left, top } = map.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  // `computeCost` takes a point's offset from the origin, and returns Infinity to exclude it.
  function findNearestPoint([originX, originY], computeCost) {
    let nearest = null;
    let minCost = Infinity;
    for (const point of listActivePoints()) {
      const [x, y] = getPosition(point);
      const cost = computeCost(x - originX, y - originY);
      if (cost < minCost) [nearest, minCost] = [point, cost];
    }
    return nearest;
  }

  function findPointAt(event) {
    return findNearestPoint(getPointerPosition(event), (x, y) => (Math.hypot(x, y) > MAX_CLICK_PIXELS ? Infinity : Math.hypot(x, y)));
  }

  function setCurrentPoint(point) {
    if (!point) return;
    currentPoint?.classList.remove("current");
    currentPoint = point;
    point.classList.add("current");
    map.setAttribute("aria-activedescendant", point.id);
    document.getElementById("map-status").textContent = point.textContent;
  }

  function renderSelection() {
    let tickedCount = 0;
    for (const point of points) {
      const checkbox = getCheckbox(point);
      point.setAttribute("aria-selected", checkbox.checked);
      if (checkbox.checked) checkbox.closest("li").hidden = false;
      tickedCount += checkbox.checked;
    }
    document.getElementById("ticked-count").textContent = tickedCount ? `, ${tickedCount} ticked` : "";
  }

  function togglePoint(point) {
    if (point) getCheckbox(point).checked = !getCheckbox(point).checked;
    renderSelection();
  }

  function getDragBounds(event) {
    const [x, y] = getPointerPosition(event);
    const [startX, startY] = dragStart;
    return { x: Math.min(x, startX), y: Math.min(y, startY), width: Math.abs(x - startX), height: Math.abs(y - startY) };
  }

  function selectPointsWithin(bounds) {
    for (const point of listActivePoints()) {
      const [x, y] = getPosition(point);
      const isWithin = x >= bounds.x && x <= bounds.x + bounds.width && y >= bounds.y && y <= bounds.y + bounds.height;
      if (isWithin) getCheckbox(point).checked = true;
    }
    renderSelection();
  }

  function endDrag() {
    dragStart = null;
    dragRectangle.remove();
  }

  map.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    dragStart = getPointerPosition(event);
    map.setPointerCapture(event.pointerId);
  });

  map.addEventListener("pointermove", (event) => {
    if (!dragStart) return setCurrentPoint(findPointAt(event));
    for (const [name, value] of Object.entries(getDragBounds(event))) dragRectangle.setAttribute(name, value);
    map.append(dragRectangle);
  });

  map.addEventListener("pointerup", (event) => {
    if (!dragStart) return;
    const bounds = getDragBounds(event);
    endDrag();
    if (Math.max(bounds.width, bounds.height) >= MIN_DRAG_PIXELS) return selectPointsWithin(bounds);
    const point = findPointAt(event);
    setCurrentPoint(point);
    togglePoint(point);
  });

  // A touch that scrolls the page is cancelled.
  map.addEventListener("pointercancel", endDrag);
  // Doubtful points are last.
  map.addEventListener("focus", () => setCurrentPoint(currentPoint ?? listActivePoints().at(-1)));

  map.addEventListener("keydown", (event) => {
    const direction = DIRECTIONS[event.key];
    if ((!direction && event.key !== " ") || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (!direction) return togglePoint(currentPoint);
    const next = findNearestPoint(getPosition(currentPoint), (x, y) => {
      const advance = x * direction[0] + y * direction[1];
      return advance > 0 ? advance + 2 * Math.abs(x * direction[1] + y * direction[0]) : Infinity;
    });
    setCurrentPoint(next);
  });

  const legendButtons = document.querySelectorAll("[data-highlight]");
  for (const button of legendButtons) {
    button.addEventListener("click", () => {
      const isPressed = button.getAttribute("aria-pressed") !== "true";
      for (const other of legendButtons) other.setAttribute("aria-pressed", isPressed && other === button);
      for (const point of points) point.classList.toggle("dimmed", isPressed && point.dataset.topic !== button.dataset.highlight);
    });
  }

  document.getElementById("map-pages").addEventListener("change", renderSelection);
  // The browser restores checkboxes on Back.
  addEventListener("pageshow", renderSelection);
})();
