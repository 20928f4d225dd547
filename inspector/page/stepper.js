"use strict";
// Shows the story or one request, by the address's fragment. All HTML here was escaped when the page was written.
const byId = (id) => document.getElementById(id);
const { parts, strips, requests, troubled } = JSON.parse(byId("requests").textContent);
const KEPT_FIRST = 1; // messages of a long history that stay in sight, beside those that something is said about
const KEPT_LAST = 8;
const WORTH_FOLDING = 12; // messages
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

// The strips by message. The first group is what stands before the messages.
function grouped(list) {
  const groups = [{ index: -1, isNotable: true, parts: [] }];
  for (const number of list) {
    const [opensMessage, isNotable, ...own] = strips[number];
    if (opensMessage) groups.push({ index: groups.length - 1, isNotable: false, parts: [] });
    const group = groups.at(-1);
    group.isNotable ||= Boolean(isNotable);
    for (const part of own) group.parts.push(part);
  }
  return groups;
}

function htmlOf(groups) {
  const filled = ({ index, parts: own }) =>
    own.map((part) => parts[part]).join("").replace(/<@(-?\d+)>/g, (_, offset) => index + Number(offset));
  return groups.map(filled).join("");
}

function draw(number) {
  const groups = grouped(stripsOf(number));
  const stays = (group, position) =>
    group.isNotable || groups[position - 1].isNotable || group.index < KEPT_FIRST || position >= groups.length - KEPT_LAST;
  const folds = [];
  let html = "";
  let waiting = [];
  groups.forEach((group, position) => {
    if (!stays(group, position)) return waiting.push(group);
    if (waiting.length >= WORTH_FOLDING) {
      html += `<button class="skipped">Show messages ${waiting[0].index} to ${waiting.at(-1).index}</button>`;
      folds.push(waiting);
      waiting = [];
    }
    html += htmlOf([...waiting, group]);
    waiting = [];
  });
  byId("request").innerHTML = html;
  byId("request").querySelectorAll(".skipped").forEach((button, position) => {
    button.onclick = () => (button.outerHTML = htmlOf(folds[position]));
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
history.scrollRestoration = "manual";
byId("stepper").hidden = false;
byId("trouble").hidden = !troubled.length;
show();
