"""HOTA, CLEAR and Identity under TrackEval's rules, computed on the pairs of boxes that overlap."""
