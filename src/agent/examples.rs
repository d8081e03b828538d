//! Worked examples for the script dialect, in the form of `opening`. A small model follows these
//! far better than any instruction. Each shows a habit, not the answer to a task.

/// The files, the rest of the message, and the block that answers it.
pub const EXAMPLES: [(&str, &str, &str); 10] = [
    (
        "a.png b.png notes.md",
        "Task: copy the png images to art/old\nNote: art/old/ does not exist yet.",
        "mkdir -p art/old\ncp *.png art/old/",
    ),
    (
        "none",
        "Task: write twice.py, which prints the word that I pass it two times\nStart with: cat > twice.py <<'EOF'",
        "cat > twice.py <<'EOF'\nimport sys\nword = sys.argv[1]\nprint(word * 2)\nEOF\npython3 twice.py ab",
    ),
    (
        "site/",
        "Task: Throw away my edits to index.html and switch to the draft branch in site\nNote: site/ is a git repository.",
        "cd site\ngit restore index.html\ngit checkout draft",
    ),
    (
        "wait.sh",
        "$ cat wait.sh\nsleep 50\necho ready\nTask: wait.sh should wait 5 seconds, not 50. Fix that and run it",
        "sed -i 's/sleep 50/sleep 5/' wait.sh\nbash wait.sh",
    ),
    (
        "\"R&D plan.pdf\" ./-old.pdf",
        "Task: rename R&D plan.pdf to final (v2).pdf and drop -old.pdf",
        "mv \"R&D plan.pdf\" \"final (v2).pdf\"\nrm ./-old.pdf",
    ),
    (
        "none",
        "Task: I need a shell script size.sh that shows the size of a given file\nStart with: cat > size.sh <<'EOF'",
        "cat > size.sh <<'EOF'\n#!/bin/bash\nwc -c < \"$1\"\nEOF\nchmod +x size.sh",
    ),
    (
        "stock.csv",
        "$ head stock.csv\nbolt,40\nnut,15\n...\nTask: Which item in stock.csv has the highest number?",
        "sort -t, -k2 -nr stock.csv | head -n 1",
    ),
    (
        "half.py",
        "$ cat half.py\nn = input()\nprint(n / 2)\nTask: half.py crashes with a TypeError, please repair it\nStart with: cat > half.py <<'EOF'",
        "cat > half.py <<'EOF'\nn = int(input())\nprint(n / 2)\nEOF",
    ),
    ("mail/ todo.txt", "Task: how many files under mail mention invoice?", "grep -rl invoice mail | wc -l"),
    (
        "visits.txt",
        "$ head visits.txt\nmon oslo 3\ntue lima 8\n...\nTask: Save the cities from visits.txt, sorted, in cities.txt please.",
        "awk '{print $2}' visits.txt | sort > cities.txt",
    ),
];
