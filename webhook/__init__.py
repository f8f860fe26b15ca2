"""The admission webhook: AdmissionReview in, verdict or patch out."""
