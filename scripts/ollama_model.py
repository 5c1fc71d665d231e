"""Give a running Ollama server SmolLM2 in two sizes, for the tests."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from shared.models.local.download import download_files, list_remote_files
from shared.models.local.resources import SMALLER_MODEL_ID

NAME, TINY = "smollm2-lab", "smollm2-tiny"
TINY_CONTEXT = 2048
MODELFILE = '''FROM ./weights
PARAMETER stop <|im_end|>
PARAMETER temperature 0
TEMPLATE """<|im_start|>system
{{ .System }}{{ if .Tools }}

You have access to the following tools:
<tools>{{ range .Tools }}
{"name": "{{ .Function.Name }}", "description": "{{ .Function.Description }}", "parameters": { \
{{- range $name, $spec := .Function.Parameters.Properties }}"{{ $name }}": \
"{{ $spec.Description }}", {{ end }}}}{{ end }}
</tools>

Call tools in this format, with no other text:
<tool_call>{"name": "tool_name", "arguments": {"argument": "value"}}</tool_call>{{ end }}<|im_end|>
{{ range .Messages }}{{ if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", \
"arguments": {{ .Function.Arguments }}}{{ end }}</tool_call>{{ end }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
The tool's result: {{ .Content }}
Answer the user in one short sentence, from this result.<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
'''


def create_model(name: str, model_id: str, context: int, *options: str) -> None:
    if subprocess.run(["ollama", "show", name], capture_output=True).returncode == 0:
        return
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "weights").mkdir()
        files = download_files(list_remote_files(model_id, None), Path(directory), None)
        for file_name, path in files.items():  # Ollama does not follow links
            shutil.copyfile(path, Path(directory, "weights", file_name))
        Path(directory, "Modelfile").write_text(
            f"{MODELFILE}PARAMETER num_ctx {context}\n", "utf-8"
        )
        subprocess.run(["ollama", "create", name, *options], cwd=directory, check=True)


if __name__ == "__main__":
    create_model(NAME, SMALLER_MODEL_ID, 4096, "--quantize", "q4_K_M")
    create_model(TINY, "HuggingFaceTB/SmolLM2-135M-Instruct", TINY_CONTEXT)
