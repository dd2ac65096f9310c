# A GitHub Actions workflow. Copy it to .github/workflows/, and name your own agent and cases.
# The cases are in the repository, so use only public or synthetic ones.
name: Stress gate
on: pull_request

jobs:
  stress:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # Your requirements must include Curbside.
      - run: pip install -r requirements.txt
      # stress/baseline is the --out folder of a run that you accepted, with the same cases and suites.
      - run: >
          curbside stress stress/cases.jsonl --target my_agent:answer --suite all
          --max-nfr 0.05 --min-accuracy 0.8 --conclusive --baseline stress/baseline
          --concurrency 8 --out stress-run --junit stress.xml --markdown stress.md
      - if: always()
        run: cat stress.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: stress-gate
          path: stress.xml
