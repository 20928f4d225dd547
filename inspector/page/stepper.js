"use strict";
// Shows the story or one request, by the address's fragment. All HTML here was escaped when the page was written.
const byId = (id) => document.getElementById(id);
const { parts, strips, requests, troubled } = JSON.parse(byId("requests").textContent);
const [MESSAGE, FOLD, UNFOLDED] = [1, 2, 3]; // what a strip can begin
const FRAMING = 8; // tokens: no more than the start of a turn takes
const title = document.title;
let current = 0; // the request in view, or 0 for the story
let lastBuilt = { number: 0, list: [] };

// The numbers of a request's strips. It is stored as runs of an earlier request's, which may be stored so in turn.
function stripsOf(number) {
  const chain = [];
  let earlier = number;
  for (; earlier && earlier !== lastBuilt.number; earlier = requests[earlier - 1][0]) chain.push(earlier);
  let list = earlier ? lastBuilt.list : [];
  for (const link of chain.reverse()) {
    const base = list;
    const runs = requests[link - 1][1].map((run) => (Array.isArray(run) ? base.slice(run[0], run[0] + run[1]) : [run]));
    list = runs.reduce((all, run) => all.concat(run), []);
  }
  lastBuilt = { number, list };
  return list;
}

// A plain estimate, fitted to the record of the request in view, in the words of `size_label`.
function sizeOf(tokens, unknown) {
  const [, , scale = 1, perUnknown = 0] = requests[current - 1];
  const size = Math.round(tokens * scale + unknown * perUnknown);
  const about = `~${Number(size.toPrecision(3)).toLocaleString("en-US")}`;
  if (!unknown || perUnknown) return about;
  return size > FRAMING ? `${about}+` : "?";
}

function htmlOf({ own, index }) {
  return own
    .map((part) => parts[part])
    .join("")
    .replace(/<@(-?\d+)>/g, (_, offset) => index + Number(offset))
    .replace(/<#([\d.]+) (\d+)>/g, (_, tokens, unknown) => sizeOf(Number(tokens), Number(unknown)));
}

// Draws a request. The messages in a fold are drawn only when it is opened, since there can be thousands.
function draw(number) {
  const shown = [];
  const folds = [];
  let into = shown;
  let index = -1;
  for (const [begins, ...own] of stripsOf(number).map((strip) => strips[strip])) {
    if (begins === MESSAGE) index += 1;
    if (begins === UNFOLDED) into = shown;
    into.push({ own, index });
    if (begins === FOLD) folds.push((into = []));
  }
  byId("request").innerHTML = shown.map(htmlOf).join("");
  byId("request").querySelectorAll(".skipped").forEach((fold, position) => {
    const fill = () => fold.insertAdjacentHTML("beforeend", folds[position].map(htmlOf).join(""));
    fold.addEventListener("toggle", fill, { once: true });
  });
}

function point(id, number) {
  const exists = number >= 1 && number <= requests.length;
  if (exists) byId(id).href = `#request-${number}`;
  else byId(id).removeAttribute("href");
}

function show() {
  const left = current;
  const asked = Number(/^#request-(\d+)$/.exec(location.hash)?.[1]);
  current = asked <= requests.length ? asked : 0;
  byId("story").hidden = Boolean(current);
  byId("request").hidden = !current;
  byId("number").value = current || "";
  point("previous", current - 1);
  point("next", current + 1);
  point("trouble", troubled.find((number) => number > current) ?? troubled[0]);
  document.title = current ? `${title} · request ${current}` : title;
  if (current) {
    draw(current);
    if (!left) byId("request").focus({ preventScroll: true });
    scrollTo(0, 0);
    const cursor = byId("request").querySelector(".cursor"); // what is wrong, or else what is new
    if (cursor?.getBoundingClientRect().top > innerHeight * 0.7) cursor.scrollIntoView({ block: "center" });
  } else if (left) {
    byId(`scene-${left}`)?.scrollIntoView({ block: "center" });
  }
}

addEventListener("hashchange", show);
addEventListener("keydown", (event) => {
  const link = { ArrowLeft: "previous", ArrowRight: "next", x: "trouble", s: "to-story" }[event.key];
  const isOurs = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.target === byId("number"));
  if (link && isOurs) byId(link).click();
});
byId("number").onchange = ({ target }) => {
  if (target.value && target.checkValidity()) location.hash = `request-${Number(target.value)}`;
};
byId("timeline").onclick = ({ clientX, clientY }) => {
  const { x } = new DOMPoint(clientX, clientY).matrixTransform(byId("timeline").getScreenCTM().inverse());
  if (Math.round(x) <= requests.length) location.hash = `request-${Math.round(x)}`;
};
history.scrollRestoration = "manual";
byId("stepper").hidden = false;
byId("trouble").hidden = !troubled.length;
show();
