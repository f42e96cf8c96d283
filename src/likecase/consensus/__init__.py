"""The system `consensus`: a report from an image's likely findings and its neighbours' sentences."""
