// Building the page. Text reaches it as text nodes only, and is never read as markup.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** element("a.quiet", {href}, "text", [more]). Children that are null, false or "" are left out. */
function element(name, ...children) {
  const [tag, ...classes] = name.split(".").filter(Boolean);
  const made = document.createElement(tag);
  made.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (key.startsWith("on")) made[key] = value;
      else if (value !== false) made.setAttribute(key, value);
    }
  }
  made.append(...present(children));
  return made;
}

const fill = (slot, ...children) => one(`[data-slot="${slot}"]`).replaceChildren(...present(children));
const card = (title, ...children) => element("article.card", element("h3", title), children);
const bar = (share) => element("i.bar", { style: `width:${100 * Math.min(1, Math.max(0, share || 0))}%` });
const rowHead = (...children) => element("th", { scope: "row" }, children);
const notes = (texts) => element("ul.notes", present(texts).map((text) => element("li", text)));

function table(style, headings, rows) {
  const head = element("thead", element("tr", headings.map((heading) => element("th", heading))));
  return element("div.scroll", { tabindex: 0 }, element(`table.figures.${style}`, head, element("tbody", rows)));
}

const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const figure = (value) => (value == null ? "n/a" : value.toFixed(1));
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** Highest first. Items with no value come last, and ties keep their order. */
function falling(items, valueOf) {
  const valued = items.map((item) => [valueOf(item) ?? -Number.MAX_VALUE, item]);
  return valued.sort(([x], [y]) => y - x).map(([, item]) => item);
}

/** Each distinct item with how often it occurs, the commonest first. */
function tally(items) {
  const counts = new Map();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return falling([...counts], ([, times]) => times);
}

const link = (view, values) => `#${view}${String(new URLSearchParams(values)).replace(/^./, "?$&")}`;

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return bytes;
}
