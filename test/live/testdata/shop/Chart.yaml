apiVersion: v2
name: storefront
version: 1.2.3
