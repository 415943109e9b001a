"""A PropBank of two sentence patterns, and the settings of a labeller that learns it."""

from itertools import permutations

SMALL = {"rank": 2, "head_width": 32, "head_layers": 1, "batch_subwords": 64, "head_learning_rate": 0.02}


def write_corpus(root):
    """Every split holds the same 24 sentences, half active and half passive."""
    roles, words = [], []
    for number, (agent, patient) in enumerate(permutations(["police", "crew", "mayor", "team"], 2)):
        active = [(f"the {agent}", "ARG0"), ("arrested", "V"), (f"the {patient}", "ARG1"), ("in town", "ARGM-LOC")]
        passive = [("monday", "ARGM-TMP"), (f"a {patient}", "ARG1"), ("was", ""), ("hit", "V"), (f"by {agent}", "ARG0")]
        for phrases in (active, passive):
            for phrase, label in phrases:
                forms = phrase.split()
                for place, form in enumerate(forms, 1):
                    cell = f"({label}" * (place == 1) + "*" + ")" * (place == len(forms)) if label else "*"
                    columns = "VBD * do do.01" if label == "V" else "NN * - -"
                    roles.append(f"doc {number} 0 [WORD] {columns} {cell}")
                    words.append(f"1\t{form}")
            roles.append("")
            words.append("")
    (root / "doc.xml.gold_skel").write_text("\n".join(roles))
    (root / "doc.xml.conllu").write_text("\n".join(words))
    for split in ("train", "dev", "test"):
        (root / f"ewt.{split}.txt").write_text("doc.xml.conllu\n")
    return root
