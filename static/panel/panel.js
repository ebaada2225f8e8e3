// Select-all checkboxes, the assignment dialog, confirmations, saving edited forms, and copy buttons.
document.addEventListener("click", ({ target }) => {
  const { all, send, close, copy } = target.dataset;
  if (all !== undefined) {
    for (const checkbox of target.form.querySelectorAll("[name=pages]")) checkbox.checked = target.checked;
  } else if (send) {
    const dialog = target.form.querySelector("dialog");
    dialog.querySelector("[name=do]").value = send;
    for (const field of dialog.querySelectorAll("input, select")) field.value = "";
    dialog.showModal();
  } else if (close !== undefined) {
    target.closest("dialog").close();
  } else if (copy) {
    document.getElementById(copy).select();
    // The clipboard API is missing on plain HTTP, which intranets still use.
    if (document.execCommand("copy")) target.textContent = "Copied";
  }
});

// By default, Enter triggers the form's first submit button, which belongs to another row.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("dialog :is(input, select), [name=pages], [data-all]")) return;
  event.preventDefault();
  event.target.closest("dialog")?.querySelector("[name=do]").click();
});

// In a form of several cards, Enter presses the first button of the focused card.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("[data-submit-per-card] input")) return;
  event.preventDefault();
  event.target.closest(".card").querySelector("button")?.click();
});

const editedForms = new WeakSet();

document.addEventListener("input", ({ target }) => {
  if (target.form) editedForms.add(target.form);
  // The dialog's topic and new name exclude each other: the last one edited applies.
  for (const field of target.closest("dialog#send")?.querySelectorAll("input, select") ?? []) {
    if (field !== target) field.value = "";
  }
});

// `data-save-first="ID"` on a form saves the edited form with that ID before this one is submitted.
document.addEventListener("submit", (event) => {
  const { confirm: question, saveFirst } = event.target.dataset;
  const settingsForm = saveFirst && document.getElementById(saveFirst);
  if (editedForms.has(settingsForm)) {
    event.preventDefault();
    saveThenSubmit(settingsForm, event);
  } else if (question && !confirm(question)) {
    event.preventDefault();
  }
});

async function saveThenSubmit(settingsForm, { target, submitter }) {
  const response = await fetch(settingsForm.action, { method: "POST", body: new FormData(settingsForm), redirect: "manual" });
  // A valid form redirects. An invalid one is submitted normally, to display its errors.
  if (response.type !== "opaqueredirect") return settingsForm.submit();
  editedForms.delete(settingsForm);
  target.requestSubmit(submitter);
}

// Unfold would write a chosen file's name into the nearest text field, which here is an unrelated input.
document.addEventListener("change", (event) => event.target.type === "file" && event.stopPropagation(), true);
