"""Code for output that a rule cannot describe. Each module offers `parse(lines, run)`; `table` names them."""
