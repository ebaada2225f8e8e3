// Progressive enhancement for the reader view.
(() => {
  const article = document.querySelector("article");

  function showOutline(outline) {
    const headings = [...article.querySelectorAll("h2, h3")].filter((heading) => heading.textContent.trim());
    if (headings.length < 2) return;
    const links = headings.map((heading, index) => {
      heading.id ||= `gf-heading-${index}`;
      const link = Object.assign(document.createElement("a"), {
        href: `#${encodeURIComponent(heading.id)}`,
        className: heading.tagName,
        dir: "auto",
      });
      // The style sheet draws the label. A text directive would match a text node here before the article's.
      link.dataset.label = link.ariaLabel = heading.textContent;
      outline.lastElementChild.appendChild(document.createElement("li")).append(link);
      return link;
    });
    outline.hidden = false;
    addEventListener("scroll", () => {
      const currentIndex = headings.findLastIndex((heading) => heading.getBoundingClientRect().top < innerHeight / 4);
      links.forEach((link, index) => (link.ariaCurrent = index === currentIndex ? "location" : null));
    });
  }

  // Submits with `fetch`, which keeps the scroll position.
  async function reportWrongTopic(event) {
    event.preventDefault();
    const form = event.target;
    const response = await fetch(form.action, { method: "POST", body: new FormData(form) }).catch(() => null);
    if (!response?.ok || response.redirected) return form.submit();
    Object.assign(form, { textContent: form.dataset.confirmation, tabIndex: -1 }).focus();
  }

  // A text fragment is scrolled to the viewport's center, but native scroll anchoring fixes only the viewport's top, so
  // an image without dimensions that loads in between would shift it. An #anchor is at the top and is not affected.
  function anchorViewportCenter() {
    const heights = new Map();
    const directiveHash = new URLSearchParams(location.search).has("st") ? location.hash : "";
    const observer = new ResizeObserver((entries) => {
      for (const { target } of entries) {
        const { top, bottom, height } = target.getBoundingClientRect();
        const heightDelta = height - (heights.get(target) ?? height);
        heights.set(target, height);
        const isAboveCenter = bottom > 0 && top < innerHeight / 2;
        const isCentered = location.hash === directiveHash;
        if (isAboveCenter && scrollY && isCentered) scrollBy({ top: heightDelta, behavior: "instant" });
      }
    });
    for (const image of article.querySelectorAll("img:not([height])")) observer.observe(image);
  }

  // A reload, unlike the form's redirect, keeps the scroll position and adds no history entry.
  async function loadExternalImages(event) {
    event.preventDefault();
    const form = event.target;
    const request = { method: "POST", body: new FormData(form), redirect: "manual" };
    const response = await fetch(form.action, request).catch(() => null);
    if (response?.type === "opaqueredirect") location.reload();
    else form.submit();
  }

  function enableImagePlaceholders(form) {
    form.addEventListener("submit", loadExternalImages);
    const label = form.querySelector("button").textContent, title = form.querySelector("p").textContent;
    for (const image of article.querySelectorAll("img:not([src], a[href] img)")) {
      // Chromium does not render an alt text that is set after the element's first layout.
      const placeholder = Object.assign(image.cloneNode(), { className: "loadable", alt: image.alt || label, title });
      placeholder.addEventListener("click", () => form.requestSubmit());
      image.replaceWith(placeholder);
    }
  }

  // The server renders one page at a time, and refuses a request that would wait too long.
  function retryPageImage(image, remainingAttempts = 2) {
    function handleError() {
      if (remainingAttempts--) return setTimeout(() => (image.src = image.src), 2000);
      const text = image.closest(".pdf-page").querySelector("details");
      if (text) text.open = true;
    }
    image.addEventListener("error", handleError);
    if (image.complete && image.currentSrc && !image.naturalWidth) handleError();
  }

  for (const image of article.querySelectorAll(".pdf-page img")) retryPageImage(image);
  const imageForm = document.querySelector("form.external-images");
  if (imageForm) enableImagePlaceholders(imageForm);
  anchorViewportCenter();
  showOutline(document.querySelector("nav.outline"));
  document.querySelector("form[data-confirmation]")?.addEventListener("submit", reportWrongTopic);
  // An overflowing block can be scrolled by keyboard only if it is focusable.
  for (const block of article.querySelectorAll("pre, table")) {
    if (block.scrollWidth > block.clientWidth) block.tabIndex = 0;
  }
})();
