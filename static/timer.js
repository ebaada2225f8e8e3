// Genius Filter: measures the time that this page is loaded, visible, focused and not idle.
(() => {
  const { src, dataset } = document.currentScript;
  const TICK_MS = 250, MAX_TICK_MS = 2000, HEARTBEAT_MS = 5000, IDLE_MS = (dataset.idle || 60) * 1000;

  // Remove an embed's token from the URL, so that it is not shared.
  const url = new URL(location);
  const [parameter, urlToken] = url.search.match(/[?&]gf_visit=([\w-]+)/) || [];
  if (urlToken) {
    url.search = url.search.replace(parameter, "").replace(/^&/, "");
    history.replaceState(history.state, "", url);
  }
  if (navigator.globalPrivacyControl) return;

  // Storage may be blocked or full.
  const fallback = {};
  const loadItem = (storage, key) => {
    try { return fallback[key] || JSON.parse(window[storage][key]); } catch {}
  };
  const saveItem = (storage, key, value) => {
    try { window[storage][key] = JSON.stringify(value); } catch { fallback[key] = value; }
  };

  // Reports stay queued until the server responds.
  const loadQueue = () => loadItem("localStorage", "gf:" + src) || [];
  const saveQueue = (reports) => saveItem("localStorage", "gf:" + src, reports.slice(-20));
  const sendQueue = () => loadQueue().forEach(([token, body]) =>
    fetch(new URL(`../api/v1/visits/${token}/time`, src), { method: "POST", body, keepalive: true }).then(
      // 400 and 404 are final; retry after an outage.
      ({ status }) => status < 405 && saveQueue(loadQueue().filter((item) => item[0] != token || item[1] != body)),
      () => {},
    ));
  sendQueue();
  setInterval(sendQueue, HEARTBEAT_MS);

  // A reload, Back or the same token resumes the visit.
  const pageKey = "gf:" + location.pathname + location.search;
  const isResumed = performance.getEntriesByType("navigation")[0]?.type != "navigate";
  const saved = loadItem("sessionStorage", pageKey) || [];
  const token = dataset.visit || urlToken || (isResumed && saved[0]);
  // Visit 0 is not tracked.
  if (!parseInt(token)) return;

  let totalMs = token == saved[0] ? saved[1] : 0;
  let isCounting, hasLeft, isHidden, lastTick, reportedMs = totalMs, lastInput = performance.now();
  const saveVisit = () => saveItem("sessionStorage", pageKey, [token, totalMs]);
  const reportTime = () => {
    reportedMs = totalMs;
    saveVisit();
    const body = JSON.stringify({ ms: Math.round(totalMs), left: hasLeft });
    saveQueue([...loadQueue().filter((item) => item[0] != token), [token, body]]);
    sendQueue();
  };
  const updateTime = () => {
    const now = performance.now(), wasCounting = isCounting;
    if (wasCounting) totalMs += now - lastTick > MAX_TICK_MS ? TICK_MS : now - lastTick;
    lastTick = now;
    isCounting =
      !hasLeft && !isHidden && now - lastInput < IDLE_MS &&
      // A single-page site may have navigated.
      location.pathname == url.pathname &&
      document.readyState == "complete" && document.visibilityState == "visible" &&
      // An element named hasFocus would shadow the method.
      Document.prototype.hasFocus.call(document);
    if (wasCounting && (!isCounting || totalMs - reportedMs >= HEARTBEAT_MS)) reportTime();
  };
  const addListeners = (types, listener) =>
    types.split(" ").forEach((type) => addEventListener(type, listener, { capture: true, passive: true }));

  addListeners("pageshow pagehide", ({ type }) => (isHidden = type == "pagehide"));
  addListeners("pageshow focus visibilitychange pointermove pointerdown keydown wheel scroll", () => {
    lastInput = performance.now();
    updateTime();
  });
  addListeners("pagehide blur", updateTime);
  addListeners("click auxclick contextmenu", ({ target }) => {
    if (target.closest?.("[data-original]")) {
      hasLeft = true;
      reportTime();
    }
  });
  setInterval(updateTime, TICK_MS);
  saveVisit();
  updateTime();
})();
