// Adds results as you type to each <form data-geniusfilter>, on this site or an embedding one. The form works without it.
(() => {
  const DEBOUNCE_MS = 80;
  const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };
  const stylesheetUrl = new URL("searchbox.css", document.currentScript.src).href;

  function createElement(tagName, properties, ...children) {
    const element = Object.assign(document.createElement(tagName), properties);
    element.append(...children);
    return element;
  }

  // Builds text nodes and <mark> elements, so that no response is ever parsed as HTML.
  function createSnippet(html) {
    const nodes = html.split(/<\/?mark>/).map((part, index) => {
      const text = part.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity);
      return index % 2 ? createElement("mark", {}, text) : text;
    });
    return createElement("span", { className: "gf-snippet", dir: "auto" }, ...nodes);
  }

  // The list is wider than a small form, which may be at the edge of the page.
  function shiftIntoViewport(element) {
    element.style.translate = "";
    const { left, right } = element.getBoundingClientRect();
    element.style.translate = `${Math.max(-left, Math.min(0, document.documentElement.clientWidth - right))}px`;
  }

  function enableAutocomplete(form, formIndex) {
    const input = form.elements.q;
    if (input.role === "combobox") return;
    const listbox = createElement("ul", {
      id: `gf-suggestions-${formIndex}`,
      className: "gf-suggestions",
      role: "listbox",
    });
    const liveRegion = createElement("span", { className: "gf-status", ariaLive: "polite", ariaAtomic: "true" });
    let selectedIndex = -1;
    let debounceTimer, abortController;

    function selectOption(index) {
      selectedIndex = index;
      [...listbox.children].forEach((option, optionIndex) => (option.ariaSelected = String(optionIndex === index)));
      if (index < 0) input.removeAttribute("aria-activedescendant");
      else input.setAttribute("aria-activedescendant", listbox.children[index].id);
      listbox.children[index]?.scrollIntoView({ block: "nearest" });
    }

    function createOption({ text, kind, url, snippet, section_label: sectionLabel }, index, labels) {
      const heading = createElement("span", { className: "gf-heading" }, createElement("bdi", {}, text));
      if (kind === "topic") heading.append(createElement("small", {}, form.dataset.topic || labels.topic));
      if (sectionLabel) heading.append(createElement("bdi", { className: "gf-section" }, sectionLabel));
      const onclick = () => {
        closeListbox();
        location.assign(new URL(url, form.action));
      };
      const properties = { id: `${listbox.id}-${index}`, role: "option", onclick };
      return createElement("li", properties, heading, snippet ? createSnippet(snippet) : "");
    }

    function showSuggestions({ results = [], labels = {} } = {}) {
      listbox.replaceChildren(...results.map((result, index) => createOption(result, index, labels)));
      listbox.hidden = !results.length;
      listbox.ariaLabel = form.dataset.suggestions || labels.list;
      listbox.scrollTop = 0;
      if (results.length) shiftIntoViewport(listbox);
      liveRegion.textContent = labels.count ?? "";
      input.ariaExpanded = String(!listbox.hidden);
      selectOption(-1);
    }

    function cancelRequest() {
      clearTimeout(debounceTimer);
      abortController?.abort();
    }

    function closeListbox() {
      cancelRequest();
      showSuggestions();
    }

    async function fetchSuggestions() {
      const { signal } = (abortController = new AbortController());
      const parameters = new URLSearchParams({ q: input.value, topic: new FormData(form).get("topic") ?? "", labels: 1 });
      const url = new URL(`api/v1/suggest?${parameters}`, form.action);
      // The labels are in the page's language. Other characters in this header would need a CORS preflight.
      const language = form.closest("[lang]")?.lang.match(/^[a-z\d-]+/i)?.[0];
      const headers = language ? { "Accept-Language": language } : {};
      try {
        showSuggestions(await (await fetch(url, { signal, headers })).json());
      } catch {
        if (!signal.aborted) showSuggestions();
      }
    }

    function handleKeydown(event) {
      if (listbox.hidden || event.isComposing) return;
      // The selection cycles through the options and the input itself, whose index is -1.
      const cycleLength = listbox.children.length + 1;
      const step = { ArrowDown: 1, ArrowUp: cycleLength - 1 }[event.key];
      if (step) {
        cancelRequest();
        selectOption(((selectedIndex + 1 + step) % cycleLength) - 1);
      } else if (event.key === "Escape") closeListbox();
      else if (event.key === "Enter" && selectedIndex >= 0) listbox.children[selectedIndex].click();
      else return;
      event.preventDefault();
    }

    Object.assign(input, { role: "combobox", ariaAutoComplete: "list", autocomplete: "off" });
    input.setAttribute("aria-controls", listbox.id);
    input.addEventListener("input", () => {
      cancelRequest();
      selectOption(-1);
      if (input.value.trim()) debounceTimer = setTimeout(fetchSuggestions, DEBOUNCE_MS);
      else showSuggestions();
    });
    input.addEventListener("keydown", handleKeydown);
    input.addEventListener("blur", closeListbox);
    form.addEventListener("submit", closeListbox);
    // Prevents the input's blur event, which would close the listbox before the click event.
    listbox.addEventListener("mousedown", (event) => event.preventDefault());
    form.append(listbox, liveRegion);
    closeListbox();
  }

  if (![...document.querySelectorAll("link")].some((link) => link.href === stylesheetUrl)) {
    document.head.append(createElement("link", { rel: "stylesheet", href: stylesheetUrl }));
  }
  document.querySelectorAll("form[data-geniusfilter]").forEach(enableAutocomplete);
})();
