"""Studies: grids of audits that share one store."""
