package frontend_test

import "example.com/weft/internal/frontend/frontendtest"

var (
	catalog    = frontendtest.Catalog
	definition = frontendtest.Definition
	compile    = frontendtest.Compile
	object     = frontendtest.Object
)
