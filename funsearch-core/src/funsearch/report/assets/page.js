const tables = new Map([...document.querySelectorAll(".programs")].map((root) => [root, new ProgramTable(root)]));

async function copy(button) {
  const code = button.closest(".listing").querySelector("pre");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

/** Open the row that an id names. False if the page has no such program. */
async function showProgram(id) {
  const program = document.getElementById(id) ?? (await fetchProgram(id));
  if (!program) return false;
  program.closest(".run")?.setAttribute("open", "");
  await tables.get(program.closest(".programs") ?? document.querySelector(".programs")).reveal(program);
  return true;
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (event.target.matches(".copy")) copy(event.target);
  else if (event.target.matches(".solutions img")) event.target.closest(".solutions").toggleAttribute("data-enlarged");
  else if (link?.matches(".program-link")) {
    event.preventDefault();
    // An entry in the history, so that Back returns to the link.
    history.pushState(null, "", link.hash);
    showProgram(link.hash.slice(1)).then((found) => found || markLeftOut(link));
  } else if (link) document.getElementById(link.hash.slice(1)).closest(".run")?.setAttribute("open", "");
});

function markLeftOut(link) {
  link.replaceWith(`${link.textContent} (left out of this page)`);
}

function followAddress() {
  if (/^#(run\d+-)?program-\d+$/.test(location.hash)) showProgram(location.hash.slice(1));
}

addEventListener("hashchange", followAddress);
followAddress();
if (IS_LIVE) follow();
