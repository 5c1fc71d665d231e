// Sends the chosen file in chunks. The first message also names a file that is too large to send.
const CHUNK_BYTES = 1_000_000;

export default {
  render({ model, el }) {
    const input = Object.assign(document.createElement("input"), {
      type: "file",
      accept: ".pdf,.txt",
      ariaLabel: "Contract file",
    });
    const status = document.createElement("span");
    input.onchange = async () => {
      const [file] = input.files;
      model.send({ name: file?.name ?? "", size: file?.size ?? 0 });
      status.textContent = "";
      if (!file || file.size > model.get("max_bytes")) return;
      input.disabled = true;
      try {
        const content = await file.arrayBuffer();
        for (let start = 0; start < file.size; start += CHUNK_BYTES) {
          model.send({}, undefined, [content.slice(start, start + CHUNK_BYTES)]);
        }
        status.textContent = " ready";
      } finally {
        input.disabled = false;
      }
    };
    el.append(input, status);
  },
};
