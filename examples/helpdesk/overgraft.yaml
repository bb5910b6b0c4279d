goal: Send each helpdesk message to the right queue.

# The only file that an experiment may change.
editable: [skills/triage/SKILL.md]

# One message a line, with the queue that it belongs in.
cases: evals/cases.jsonl

# This share of the cases is hidden from the proposers, and scored at the end for the verdict.
holdout: 0.3

evaluator:
  # Runs on your CPU with no key. The first run downloads 726 MB.
  model: local:HuggingFaceTB/SmolLM2-360M-Instruct
  instructions: skills/triage/SKILL.md
  # The model continues this text. A case passes when it writes the case's "expected".
  template: "Message: {input}\nQueue:"
  # Small batches move the progress bar more often.
  batch_size: 6

proposer:
  # `examples` adds failing cases as worked examples, and `prune` tries the skill without a line.
  builtin: [examples, prune]

budget:
  experiments: 8

# Each target overrides the keys above. Choose one with --target, or with the tabs above the Start button.
targets:
  urgency:
    goal: Tell urgent messages from routine ones.
    editable: [skills/urgency/SKILL.md]
    cases: skills/urgency/evals/cases.jsonl
    evaluator:
      instructions: skills/urgency/SKILL.md
      template: "Message: {input}\nLabel:"
  triage-tree:
    # Follows several lines of edits at once, where the default climbs along one.
    strategy: tree
    budget:
      experiments: 12
