"""The command's data files, as docs/files.md describes them. Start at `loading.load`.

    path ─ files ─ text ─┬─ csv_format, with layout ─┬─ Table ─ table_reader, with roles ─┬─ Dataset
                         ├─ arff_format ─────────────┘                                    │
                         └─ libsvm_format, with kernel_values ────────────────────────────┘

pandas and scikit-learn do the parsing. The code here adds what they leave out: it keeps each row's
line number, refuses what is ambiguous (`faults`), picks the two classes (`labels`), and treats a
test file as the training file was treated (`scaling` too). `alpha_file` reads a list of α.
"""
