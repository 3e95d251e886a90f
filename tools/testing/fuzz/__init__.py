# SPDX-License-Identifier: GPL-2.0
"""Coverage-guided fuzzing of LinOF's parsers. docs/fuzzing.md is the manual."""
