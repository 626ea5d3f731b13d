"use strict";
// The page reads well without this. It adds the filter and the replays, and never writes markup.

const STEP_MILLISECONDS = 900;

function setUpFilter(box, kind, matches) {
  const rows = [...document.querySelectorAll("#memory-list > li")].map((row) => ({
    row,
    text: row.textContent.toLowerCase(),
  }));
  const apply = () => {
    const words = box.value.toLowerCase().split(/\s+/);
    let shown = 0;
    for (const { row, text } of rows) {
      const isOfKind = !kind.value || row.dataset.kind === kind.value;
      row.hidden = !(isOfKind && words.every((word) => text.includes(word)));
      if (!row.hidden) shown += 1;
    }
    matches.textContent = `${shown} of ${rows.length}`;
  };
  box.addEventListener("input", apply);
  kind.addEventListener("input", apply);
  apply();
}

function setUpReplay(replay) {
  const [button, slider, place] = replay.querySelector(".controls").children;
  const steps = replay.querySelector(".steps");
  let timer = 0;
  const show = () => {
    const now = slider.valueAsNumber;
    for (const item of replay.querySelectorAll("[data-step]")) {
      item.classList.toggle("later", Number(item.dataset.step) > now);
      item.classList.toggle("now", Number(item.dataset.step) === now);
    }
    place.textContent = `${now} of ${slider.max}`;
    steps.scrollTop = steps.children[now - 1].offsetTop - steps.clientHeight / 2;
  };
  const pause = () => {
    clearInterval(timer);
    timer = 0;
    button.textContent = "Play";
  };
  const advance = () => {
    slider.stepUp();
    show();
    if (slider.value === slider.max) pause();
  };
  slider.addEventListener("input", () => {
    pause();
    show();
  });
  button.addEventListener("click", () => {
    if (timer) return pause();
    if (slider.value === slider.max) slider.value = 1;
    show();
    button.textContent = "Pause";
    timer = setInterval(advance, STEP_MILLISECONDS);
  });
}

for (const controls of document.querySelectorAll(".controls")) controls.hidden = false;
for (const replay of document.querySelectorAll(".replay")) if (replay.querySelector(".steps")) setUpReplay(replay);
for (const link of document.querySelectorAll(".names a")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
}
if (document.getElementById("filter")) {
  setUpFilter(...["filter", "kind", "matches"].map((id) => document.getElementById(id)));
}
