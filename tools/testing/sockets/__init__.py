# SPDX-License-Identifier: GPL-2.0
"""Makes the same calls on TCP sockets and on another kind, and lists where the results differ."""
