{apiVersion: kro.run/v1, kind: Loan, metadata: {name: a}, spec: {}}
