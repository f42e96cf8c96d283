"""The trainings of CEMRAG's Appendix B, on one resumable loop."""
