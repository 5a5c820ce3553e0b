// Shows, copies and counts down a credential that is already in the page. It sends nothing.

/// <reference lib="dom" />

const FEEDBACK_MS = 2000;
const TICK_MS = 250;

const credential = find(document, "#credential");
credential.querySelectorAll(".row:has(.copy)").forEach(wireButtons);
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
  if (!row.querySelector(".show")) return;
  find(row, ".value").hidden = !shown;
  find(row, ".mask").hidden = shown;
  find(row, ".show > span").textContent = shown ? "Hide" : "Show";
}

/** @param {Element} row */
function wireButtons(row) {
  const value = find(row, ".value");
  const copy = find(row, ".copy > span");
  row.querySelector(".show")?.addEventListener("click", () => setShown(row, Boolean(value.hidden)));
  find(row, ".copy").addEventListener("click", async () => {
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

/**
 * The appliance sends a run of one-time codes. The first row shows whichever is due, so its buttons keep the focus.
 * @param {HTMLElement[]} entries
 */
function countDown(entries) {
  const [shown, ...others] = entries;
  if (!shown) return;
  const loaded = Date.now();
  const codes = entries
    .map((entry) => ({
      code: find(entry, ".value").textContent,
      starts: Number(entry.dataset.starts),
      period: Number(entry.dataset.period),
    }))
    .sort((a, b) => a.starts - b.starts);
  for (const entry of others) entry.remove();
  const tick = () => {
    const now = (Date.now() - loaded) / 1000;
    const due = codes.find(({ starts, period }) => now < starts + period);
    const left = due ? due.starts + due.period - now : 0;
    find(shown, "progress").setAttribute("value", String(left));
    find(shown, "[role=timer]").textContent = validity(due ? due.starts - now : 0, left);
    if (!due) {
      clearInterval(ticking);
      find(shown, ".row").replaceChildren("None");
      return;
    }
    const value = find(shown, ".value");
    if (value.textContent !== due.code) value.textContent = due.code;
  };
  const ticking = setInterval(tick, TICK_MS);
  tick();
}

/**
 * @param {number} wait seconds until the code starts
 * @param {number} left seconds until it ends
 */
function validity(wait, left) {
  if (wait > 0) return `Valid in ${Math.ceil(wait)} s`;
  return left > 0 ? `Valid for ${Math.ceil(left)} s` : "Expired. Reload the page for a new code.";
}
