name: leakbench

on:
  push:
    branches: [main, master]
  pull_request:
    # A label approves accepted losses, so a change of labels gates again.
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "$python"
      # Install what your redactor needs here, such as:
      # - run: python -m pip install -r requirements.txt
$fetch      - uses: $action
        with:
          approved: $${{ contains(github.event.pull_request.labels.*.name, 'accept-leaks') }}
$inputs        env:
          # Needed unless the suite is synthetic. It is the secret that keyed the baseline's hashes.
          LEAKBENCH_SECRET: $${{ secrets.LEAKBENCH_SECRET }}
