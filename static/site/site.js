// Progressive enhancement for keyboards and small screens.
(() => {
  const searchInput = document.querySelector("input[name=q]");
  if (!searchInput) return;
  const focusTargets = [searchInput, ...document.querySelectorAll(".results .title")];

  // "/" focuses the search input. From there, the arrow keys move the focus through the results.
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const index = focusTargets.indexOf(event.target);
    const nextTarget = index >= 0 && focusTargets[index + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (nextTarget) nextTarget.focus();
    else if (event.key === "/" && event.target !== searchInput) {
      searchInput.focus();
      searchInput.select();
    } else return;
    event.preventDefault();
  });

  // No autofocus on a touch screen, where the virtual keyboard would cover the topics.
  if (searchInput.closest(".hero") && matchMedia("(pointer: fine)").matches) searchInput.focus({ preventScroll: true });

  // On a narrow screen the chips form one scrollable row, so center the current one.
  const currentChip = document.querySelector(".chips [aria-current]");
  const bounds = currentChip?.getBoundingClientRect();
  currentChip?.closest(".chips").scrollBy(bounds.left - (innerWidth - bounds.width) / 2, 0);
})();
