// Shows, copies, counts down and downloads a credential that is already in the page. It sends nothing.

/// <reference lib="dom" />

const FEEDBACK_MS = 2000;
const TICK_MS = 250;

const credential = find(document, "#credential");
credential.querySelectorAll(".row:has(.show)").forEach(wireSecret);
credential.querySelectorAll("button").forEach(wireDownload);
countDown([...credential.querySelectorAll("dl")].filter((entry) => entry.dataset.period));

// Going back must not bring the value back, even in a browser that keeps uncached pages alive.
addEventListener("pagehide", () => credential.replaceChildren("Reload the page to sign in again."));
history.replaceState(null, "", credential.dataset.link);

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
function find(parent, selector) {
  const element = parent.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * @param {Element} row
 * @param {boolean} shown
 */
function setShown(row, shown) {
  find(row, ".value").hidden = !shown;
  find(row, ".mask").hidden = shown;
  find(row, ".show").textContent = shown ? "Hide" : "Show";
}

/** @param {Element} row */
function wireSecret(row) {
  const value = find(row, ".value");
  const copy = find(row, ".copy");
  find(row, ".show").addEventListener("click", () => setShown(row, Boolean(value.hidden)));
  copy.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(value.textContent ?? "");
      copy.textContent = "Copied";
    } catch {
      // Plain HTTP has no clipboard, and a browser may refuse it.
      setShown(row, true);
      getSelection()?.selectAllChildren(value);
      copy.textContent = "Selected: copy it";
    }
    setTimeout(() => (copy.textContent = "Copy"), FEEDBACK_MS);
  });
}

/** @param {HTMLButtonElement} button */
function wireDownload(button) {
  const encoded = button.dataset.file;
  if (encoded === undefined) return;
  const bytes = Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.download = "safeguard-credential";
  button.addEventListener("click", () => link.click());
}

/**
 * The appliance sends a run of one-time codes. Only the one that is due is on screen.
 * @param {HTMLElement[]} entries
 */
function countDown(entries) {
  if (entries.length === 0) return;
  const loaded = Date.now();
  const codes = entries
    .map((entry) => ({ entry, starts: Number(entry.dataset.starts), period: Number(entry.dataset.period) }))
    .sort((a, b) => a.starts - b.starts);
  const tick = () => {
    const now = (Date.now() - loaded) / 1000;
    const due = codes.find(({ starts, period }) => now < starts + period) ?? codes.at(-1);
    if (!due) return;
    if (due.entry.hidden) setShown(due.entry, codes.some(({ entry }) => !entry.hidden && !find(entry, ".value").hidden));
    for (const code of codes) code.entry.hidden = code !== due;
    const left = Math.max(0, due.starts + due.period - now);
    find(due.entry, "progress").setAttribute("value", String(left));
    find(due.entry, "[role=timer]").textContent = validity(due.starts - now, left);
  };
  tick();
  setInterval(tick, TICK_MS);
}

/**
 * @param {number} wait seconds until the code starts
 * @param {number} left seconds until it ends
 */
function validity(wait, left) {
  if (wait > 0) return `Valid in ${Math.ceil(wait)} s`;
  return left > 0 ? `Valid for ${Math.ceil(left)} s` : "Expired. Reload the page for a new code.";
}
