"""Faults that two or more sources see, where the right answer is one finding.

`network` and `traffic` are the physics, and `faults` changes their state. `fabric_files`, `host_files`, `mesh_file` and
`capture_file` write what each source sees of that one state. None of them uses fabscope's routing or rules.
"""
