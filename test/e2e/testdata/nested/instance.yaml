{apiVersion: kro.run/v1, kind: Site, metadata: {name: blog}, spec: {}}
