package chaos

// The driver as the definition's author.

// revise changes the definition.
func (d *driver) revise() {
	def := &d.definition
	publish := func(staged bool, flaw string) {
		def.release = release(d.next("r") + []string{"", "+sidecar"}[d.random.IntN(2)] + flaw)
		def.staged, def.paused = staged, false
	}
	def.invalid = false
	m := d.pick([]move{
		{"roll out", 3, func() { publish(true, "") }},
		{"roll out a broken release", 3, func() { publish(true, "+broken") }},
		{"roll out a new schema", 1, func() { publish(true, ""); def.fields++ }},
		{"release at once", 1, func() { publish(false, "") }},
		{"pause or resume", 1, func() { def.paused = !def.paused }},
		{"make the definition invalid", 1, func() { def.invalid = true }},
	})
	d.counts.add("move: "+m.name, 1)
	m.do()
	d.apply()
}

func (d *driver) apply() {
	d.env.Until("the API server", func() error {
		_, err := d.env.TryApply(d.definition.String())
		return err
	})
}
