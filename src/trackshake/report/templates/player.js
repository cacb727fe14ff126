// One case is shown at a time, and its player is set up when it is first seen.
{
  const FRAMES_A_SECOND = 5;
  const chooser = document.getElementById("chooser");
  const players = new Map();
  let current;

  const shape = (name, attributes, ...children) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.append(...children);
    return element;
  };
  const outline = ([x, y, right, bottom], attributes) =>
    shape("rect", { x, y, width: Math.max(right - x, 0), height: Math.max(bottom - y, 0), ...attributes });

  const trackShape = (reel, id, box) => {
    const fill = reel.colours[id], isBold = reel.switched.includes(id);
    const height = isBold ? 24 : 18, width = height * (0.5 + 0.5 * String(id).length);
    const x = Math.min(Math.max(box[0], 0), reel.size[0] - width), y = Math.max(box[1] - height, 0);
    return shape("g", { class: isBold ? "paired" : "anyone" },
      outline(box, { class: "track", stroke: fill, fill }),
      shape("rect", { x, y, width, height, rx: 2, fill }),
      shape("text", { x: x + width / 2, y: y + 0.8 * height, "font-size": 0.82 * height }, id));
  };

  const drawPane = (svg, reel, index) => {
    const { picture, ids = [], boxes, alarms = [] } = reel[svg.dataset.pane][index];
    const [width, height] = reel.size;
    const tracks = ids.map((id, row) => trackShape(reel, id, boxes[row]));
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    svg.replaceChildren(
      ...(picture ? [shape("use", { href: `#${picture}`, width, height })] : []),
      ...tracks.sort((a, b) => a.matches(".paired") - b.matches(".paired")),
      ...alarms.map((box) => outline(box, { class: "alarm" })));
  };

  const makePlayer = (root) => {
    const reel = JSON.parse(root.querySelector("script").textContent);
    const [slider, button, output, mark] = ["input", ".play", "output", "i"].map((name) => root.querySelector(name));
    const last = reel.numbers.length - 1;
    const indexOf = (number) => reel.numbers.findLastIndex((shown, index) => !index || shown <= number);
    const [from, to] = reel.window.map(indexOf);
    let timer;

    const show = (wanted) => {
      slider.value = wanted; // which keeps it within the clip
      const index = slider.valueAsNumber;
      output.value = `Frame ${reel.numbers[index]}`;
      slider.setAttribute("aria-valuetext", output.value);
      root.classList.toggle("perturbed", from <= index && index <= to);
      for (const svg of root.querySelectorAll("svg")) drawPane(svg, reel, index);
    };
    const pause = () => {
      timer = clearInterval(timer);
      button.textContent = "Play";
    };
    const toggle = () => {
      if (timer) return pause();
      timer = setInterval(() => show((slider.valueAsNumber + 1) % (last + 1)), 1000 / FRAMES_A_SECOND);
      button.textContent = "Pause";
    };
    const go = (index) => {
      pause();
      show(index);
    };

    slider.max = last;
    mark.style.left = `calc(8px + (100% - 16px) * ${(from - 0.5) / last})`; // the thumb takes 8px at each end
    mark.style.width = `calc((100% - 16px) * ${(to - from + 1) / last})`;
    slider.oninput = () => go(slider.valueAsNumber);
    button.onclick = toggle;
    for (const jump of root.querySelectorAll("[data-frame]")) jump.onclick = () => go(indexOf(+jump.dataset.frame));
    show(to);
    const keys = {
      ArrowLeft: () => go(slider.valueAsNumber - 1),
      ArrowRight: () => go(slider.valueAsNumber + 1),
      Home: () => go(0),
      End: () => go(last),
      " ": toggle,
    };
    return { root, pause, keys };
  };

  const showCase = (id) => {
    current?.pause();
    for (const article of document.querySelectorAll(".case")) article.hidden = article.id !== id;
    chooser.value = id;
    const root = document.getElementById(id).querySelector(".player");
    if (root && !players.has(id)) players.set(id, makePlayer(root));
    current = players.get(id);
  };

  const follow = (hash) => {
    const article = document.getElementById(hash.slice(1));
    if (!article?.matches(".case")) return;
    showCase(article.id);
    article.scrollIntoView();
    current?.root.focus({ preventScroll: true });
  };

  // The arrows work from anywhere. The keys that also scroll the page need the focus in the player.
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (!current?.keys[key] || event.altKey || event.ctrlKey || event.metaKey) return;
    if (key.startsWith("Arrow") ? target.matches("select, .scroll") : !current.root.contains(target)) return;
    if (key === " " && target.matches("button")) return;
    event.preventDefault();
    current.keys[key]();
  });

  if (chooser) {
    chooser.onchange = () => showCase(chooser.value);
    for (const link of document.querySelectorAll("a[href^='#clip-']")) {
      link.onclick = (event) => {
        event.preventDefault();
        follow(link.hash);
      };
    }
    showCase(document.querySelector(".case").id);
    follow(location.hash);
  }
}
