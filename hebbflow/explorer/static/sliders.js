// A row for each slider: its symbol, a box for its value, and the slider between its two ends.

const ROW = `
  <span class="symbol"></span>
  <input class="value" type="number" step="any">
  <input class="low" type="number" step="any">
  <input class="knob" type="range">
  <input class="high" type="number" step="any">`;
const LABELS = { value: "value of ", low: "lower end of ", knob: "", high: "upper end of " };

const short = (value) => Number(value.toPrecision(10));

export function render({ model }) {
  const bank = document.createElement("div");
  let serial = 0;

  function newRow({ name, symbol }) {
    const row = document.createElement("div");
    row.className = "slider";
    row.innerHTML = ROW;
    row.querySelector(".symbol").innerHTML = symbol;
    const inputs = {};
    for (const [kind, label] of Object.entries(LABELS)) {
      inputs[kind] = row.querySelector(`.${kind}`);
      inputs[kind].ariaLabel = label + name;
    }
    const send = (fields) =>
      Object.values(fields).every(Number.isFinite)
        ? model.send_msg({ serial: ++serial, name, ...fields })
        : update();
    inputs.knob.oninput = () => {
      inputs.value.value = short(inputs.knob.valueAsNumber);
      send({ value: inputs.value.valueAsNumber });
    };
    inputs.value.onchange = () => send({ value: inputs.value.valueAsNumber });
    inputs.low.onchange = inputs.high.onchange = () =>
      send({ low: inputs.low.valueAsNumber, high: inputs.high.valueAsNumber });
    return Object.assign(row, { name, inputs });
  }

  function update() {
    const { sliders, serial: answered } = model.state;
    if (answered < serial) return;
    if (String(sliders.map(({ name }) => name)) !== String([...bank.children].map(({ name }) => name))) {
      bank.replaceChildren(...sliders.map(newRow));
    }
    sliders.forEach(({ value, low, high, unused }, index) => {
      const { inputs } = Object.assign(bank.children[index], { title: unused });
      const step = 10 ** Math.floor(Math.log10((high - low) / 80));
      Object.assign(inputs.knob, { min: low, max: high, step: short(step) });
      for (const [kind, number] of Object.entries({ value, low, high, knob: value })) {
        Object.assign(inputs[kind], { value: short(number), disabled: Boolean(unused) });
      }
    });
  }

  model.on("state", update);
  update();
  return bank;
}
