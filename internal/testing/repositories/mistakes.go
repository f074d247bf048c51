package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/object"
)

// slips each match the start of a line up to where a few letters make it wrong, wherever a server or a controller gets to see
// it: in a well-known key, or in a value that is an enum, a quantity, a number, a boolean or a path.
var slips = []*regexp.Regexp{
	key(`interval|prune|targetNamespace|sourceRef|chartRef|dependsOn|postBuild|valuesFrom|layerSelector`),
	key(`selfHeal|syncPolicy|syncOptions|repoURL|destination|releaseName|valueFiles`),
	key(`parentRefs|backendRefs|sectionName|hostnames|secretStoreRef|dnsNames|issuerRef|accessModes|matchLabels`),
	key(`readOnlyRootFilesystem|allowPrivilegeEscalation|runAsNonRoot|fsGroupChangePolicy|initialDelaySeconds|httpGet|mountPath|secretKeyRef|containerPort`),
	value(`memory|cpu|storage`, `[\d.]+[a-zA-Z]*`),
	value(`imagePullPolicy|pullPolicy|protocol|pathType|restartPolicy|type`, `IfNotPresent|Always|TCP|UDP|Prefix|OnFailure|ClusterIP|LoadBalancer|RuntimeDefault|Recreate`),
	value(`runAsUser|fsGroup|replicas|periodSeconds|containerPort|failureThreshold`, `\d+`),
	value(`prune|wait|selfHeal|runAsNonRoot|readOnlyRootFilesystem`, `true|false`),
	regexp.MustCompile(`^(  path: \./\S*\w)$`),
}

func key(names string) *regexp.Regexp { return regexp.MustCompile(`^([ -]*(?:` + names + `)):(?: |$)`) }

func value(names, values string) *regexp.Regexp {
	return regexp.MustCompile(`^([ -]*(?:` + names + `): (?:` + values + `))$`)
}

// mistake is a mark that is put into a line, at a column.
type mistake struct {
	file         string
	line, column int
	mark         string
}

const perRound = 25

// plant makes mistakes in different folders, and counts those that get an error or an unknown field on their own line. One
// that reaches no object, such as a value that the chart does not use, is not counted.
func (t trial) plant(before engine.Findings, seed, round uint64, found *share) error {
	mistakes, err := t.pick(rand.New(rand.NewPCG(seed, round)))
	if err != nil {
		return err
	}
	var result *engine.LintResult
	err = with(mistakes, func() (err error) {
		result, err = engine.LintRepository(t.ctx, t.paths, t.input, t.options)
		return err
	})
	if err != nil {
		return err
	}
	missed := slices.DeleteFunc(slices.Clone(mistakes), func(m mistake) bool { return m.isAmong(result.Findings) && !m.isAmong(before) })
	found.part, found.whole = found.part+len(mistakes)-len(missed), found.whole+len(mistakes)-len(missed)
	return with(missed, func() error {
		units, _, failure := engine.RenderRepository(t.ctx, t.paths, t.input)
		for _, m := range missed {
			if failure != nil && strings.Contains(failure.Error(), m.mark) || m.reaches(units) {
				found.whole++
				fmt.Fprintf(os.Stderr, "  missed: %s:%d %s\n", m.file, m.line, m.elsewhere(result.Findings))
			}
		}
		return nil
	})
}

func (m mistake) isAmong(findings engine.Findings) bool {
	return slices.ContainsFunc(findings, func(f engine.Finding) bool {
		return f.File == m.file && f.Line == m.line && (f.Severity == engine.SeverityError || f.Rule == "unknown-field")
	})
}

// elsewhere describes a finding that names the mistake, though not on its line.
func (m mistake) elsewhere(findings engine.Findings) string {
	for _, f := range findings {
		if strings.Contains(f.Path+f.Message, m.mark) {
			return fmt.Sprintf("(%s at %s:%d: %.200s)", f.Severity, f.File, f.Line, f.Message)
		}
	}
	return "(no finding)"
}

// reaches reports whether the mark is in an object, other than in text or values that the object only carries.
func (m mistake) reaches(units []engine.RenderedUnit) bool {
	for _, unit := range units {
		for _, o := range unit.Objects {
			if body := object.JSON(o.JSON()); bytes.Contains(body, []byte(m.mark)) && isJudged(body, m.mark) {
				return true
			}
		}
	}
	return false
}

func isJudged(value object.JSON, mark string) bool {
	for key, member := range value.Members() {
		carried := slices.Contains([]string{"values", "valuesObject", "data", "stringData"}, key.Text())
		if strings.Contains(key.Text(), mark) || !carried && isJudged(member, mark) {
			return true
		}
	}
	return strings.HasSuffix(value.Text(), mark) && !strings.Contains(value.Text(), "\n") ||
		slices.ContainsFunc(value.List(), func(item object.JSON) bool { return isJudged(item, mark) })
}

// pick takes a kind of slip and then a line, so that a rare kind counts as much as a common one.
func (t trial) pick(random *rand.Rand) (picked []mistake, _ error) {
	places := make([][]mistake, len(slips))
	err := filepath.WalkDir(t.paths[0], func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".yaml" {
			return err
		}
		data, err := os.ReadFile(path)
		// A template has no lines of the objects, and a CRD's schema has these words as names.
		if err != nil || strings.Contains("/"+path, "/templates/") || bytes.Contains(data, []byte("CustomResourceDefinition")) {
			return err
		}
		for number, line := range strings.Split(string(data), "\n") {
			for i, slip := range slips {
				if match := slip.FindStringSubmatch(line); match != nil {
					places[i] = append(places[i], mistake{file: path, line: number + 1, column: len(match[1])})
				}
			}
		}
		return nil
	})
	folders := map[string]bool{}
	for try := 0; try < 20*perRound && len(picked) < perRound; try++ {
		if kind := places[random.IntN(len(places))]; kind != nil {
			m := kind[random.IntN(len(kind))]
			m.mark = "qz" + string(rune('a'+len(picked)))
			if !folders[filepath.Dir(m.file)] {
				folders[filepath.Dir(m.file)], picked = true, append(picked, m)
			}
		}
	}
	return picked, err
}

// with runs a function while the files have some mistakes.
func with(mistakes []mistake, run func() error) error {
	for _, m := range mistakes {
		data, err := os.ReadFile(m.file)
		if err != nil {
			return err
		}
		lines := strings.Split(string(data), "\n")
		lines[m.line-1] = lines[m.line-1][:m.column] + m.mark + lines[m.line-1][m.column:]
		if err := os.WriteFile(m.file, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
			return err
		}
		defer os.WriteFile(m.file, data, 0o600) //nolint:errcheck // it has just been written
	}
	return run()
}
