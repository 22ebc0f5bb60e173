"""SMR and MV-CLM as their papers publish them."""
