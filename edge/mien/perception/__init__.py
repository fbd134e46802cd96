"""Everything that reads pixels: detection, the mesh, neutral references and scoring. It knows no settled label."""
