"""GFN: POS sequence guidance on a gated fusion network (Wang et al., 2019)."""
