// One view. Only the table is set as markup, and the server has escaped it.

const CARD = `
  <header><h2></h2><span class="hint"></span><span class="actions"></span></header>
  <p class="problem" role="alert" hidden></p>
  <div class="answer" hidden>
    <img draggable="false">
    <div class="table" tabindex="0"></div>
    <p class="caption"></p>
    <div class="notes"></div>
    <footer><span>Download</span></footer>
    <details><summary>The code for this view</summary><pre class="python"></pre><pre class="command"></pre></details>
  </div>`;
const FILES = { png: "PNG", pdf: "PDF", svg: "SVG", py: "Python", sh: "Command" };

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

export function render({ model }) {
  const card = element("section", { className: "card", innerHTML: CARD, ariaLabel: model.title });
  const find = (selector) => card.querySelector(selector);
  const button = (textContent, message) =>
    element("button", { textContent, onclick: () => model.send_msg(message) });
  const image = find("img");

  find("h2").textContent = model.title;
  find(".hint").textContent = model.hint;
  find("footer").append(...Object.entries(FILES).map(([download, label]) => button(label, { download })));
  image.onclick = ({ clientX, clientY }) => {
    const { left, bottom, width, height } = image.getBoundingClientRect();
    model.send_msg({ click: [(clientX - left) / width, (bottom - clientY) / height] });
  };

  function show() {
    const { problem, picture, table, notes = [], clickable, ...texts } = model.content;
    Object.assign(find(".problem"), { textContent: problem, hidden: !problem });
    find(".answer").hidden = !texts.python;
    Object.assign(image, { hidden: !picture, alt: `${model.title}: ${texts.caption}` });
    if (picture) image.src = picture;
    image.classList.toggle("clickable", Boolean(clickable));
    Object.assign(find(".table"), { innerHTML: table ?? "", hidden: !table });
    find(".notes").replaceChildren(...notes.map((textContent) => element("p", { textContent })));
    for (const [name, text] of Object.entries(texts)) find(`.${name}`).textContent = text;
    for (const fading of card.getAnimations({ subtree: true })) fading.currentTime = 0;
  }

  const watchers = {
    content: show,
    busy: () => (card.ariaBusy = model.busy),
    actions: () => find(".actions").replaceChildren(...model.actions.map((action) => button(action, { action }))),
  };
  for (const [name, watcher] of Object.entries(watchers)) {
    model.on(name, watcher);
    watcher();
  }
  model.on("msg:custom", ({ name, href, problem }) =>
    problem
      ? Object.assign(find(".problem"), { textContent: problem, hidden: false })
      : element("a", { download: name, href }).click(),
  );
  return card;
}
