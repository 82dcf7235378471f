"""Play from a spreadsheet: two walks through the classic puddle world."""

from pathlib import Path

import irl

recording = irl.import_recording(Path(__file__).with_name("walks.csv"), "puddle")
fit = irl.fit(recording)
irl.plot(fit, "runs/walks.png", force=True)

print(recording)
print("The walker likes least:", min(fit.reward.names, key=lambda name: fit.reward[name]))
