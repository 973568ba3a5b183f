// A file past the limit is not sent: the server would close the connection on it.

export function render({ model }) {
  const label = document.createElement("label");
  label.className = "file";
  label.innerHTML = `<input type="file">Upload a data file <span class="hint">CSV, .npy, .npz or .mat, with a sample in each row</span>`;
  const input = label.firstChild;
  input.onchange = () => {
    const [file] = input.files;
    if (!file) return;
    const send = (content) => model.send_msg({ name: file.name, content });
    const reader = new FileReader();
    reader.onload = () => send(reader.result.split(",").pop());
    file.size > model.limit ? send(null) : reader.readAsDataURL(file);
    input.value = ""; // so that the same file can be chosen again, once it is mended
  };
  return label;
}
