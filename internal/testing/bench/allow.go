package main

import (
	"errors"
	"fmt"
)

// renderConfined measures what an allow costs. The input has Secrets, so that kx must look for their values everywhere.
func (b *bench) renderConfined() error {
	n := 10_000 / b.divisor
	var secrets string
	for i := range n / 100 {
		secrets += fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: s-%d}, stringData: {password: Pass-%[1]d-word}}\n", i)
	}
	guest, errGuest := b.goGuest()
	file, errFile := b.deployments(n)
	if err := errors.Join(errGuest, errFile, b.write("secrets.yaml", secrets)); err != nil {
		return err
	}
	render := func(name, step string) contender {
		return b.printer(name, digestYAML, b.kx, "render", "-f", file, "-f", "secrets.yaml", "-t", step)
	}
	return b.often(func() error {
		return b.versus(fmt.Sprintf("Render %s Deployments, a Go guest under an allow", count(n)),
			render("kx", guest+",allow.write=metadata.labels.team,allow.write=**.image"), render("kx with no allow", guest))
	})
}
