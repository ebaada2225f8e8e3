// Returns the page's markup as it is displayed: open shadow trees are flattened, and <noscript> is dropped.
(maxLength) => {
  // Elements of a document without a window load nothing and run no constructor.
  const inertDocument = document.implementation.createHTMLDocument();
  const copyNode = (node) => {
    const copy = inertDocument.importNode(node, false);
    const assignedNodes = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    for (const child of assignedNodes.length ? assignedNodes : (node.shadowRoot ?? node).childNodes) {
      if (child.localName !== "noscript") copy.appendChild(copyNode(child));
    }
    return copy;
  };
  return `<!doctype html>${copyNode(document.documentElement).outerHTML}`.slice(0, maxLength);
}
