name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Move to the newest libraries, past our upper bounds
        if: github.event_name == 'schedule'
        shell: bash
        run: |
          python lab.py install
          sed -E '/^-e/d; s/,<[0-9.]+//' requirements.txt > "$RUNNER_TEMP/newest.txt"
          python -m pip --python .venv install -U --upgrade-strategy eager -r "$RUNNER_TEMP/newest.txt"
      - run: python lab.py test
