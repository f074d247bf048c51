package argo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// parameters are one result of a generator. They nest for Go templates, and have keys such as "path.basename" otherwise.
type parameters = map[string]any

// maxResults keeps a matrix of large lists from taking all memory.
const maxResults = 5000

func generatorClaims(generators object.JSON) (claims []gitops.Claim) {
	for _, generator := range generators.Elements() {
		git := generator.Get("git")
		for _, item := range slices.Concat(git.Get("directories").List(), git.Get("files").List()) {
			if !isTrue(item.Get("exclude")) {
				claims = append(claims, gitops.Claim{Origin: originOf(git.Get("repoURL"), git.Get("revision")), Path: item.Get("path").Text()})
			}
		}
		claims = slices.Concat(claims, generatorClaims(generator.Get("matrix", "generators")), generatorClaims(generator.Get("merge", "generators")))
	}
	return claims
}

// generate runs a generator, and keeps the results that its selector takes.
func (s *set) generate(ctx context.Context, generator object.JSON, field fieldpath.Path) (results []parameters, _ error) {
	for key, settings := range generator.Members() {
		var more []parameters
		var err error
		switch kind, at := key.Text(), gitops.Below(field, key.Text()); kind {
		case "selector":
		case "list":
			more, err = s.list(settings, at)
		case "git":
			more, err = s.git(ctx, settings, at)
		case "matrix":
			more, err = s.matrix(ctx, settings, at)
		case "merge":
			more, err = s.merge(ctx, settings, at)
		default:
			// One result with placeholders stands for all that a running Argo CD would find.
			s.unknown, more = kind, []parameters{{}}
		}
		if err != nil {
			return nil, err
		}
		results = append(results, more...)
	}
	if generator.Get("selector").Unset() || s.unknown != "" {
		return results, nil
	}
	var written metav1.LabelSelector
	err := yaml.Unmarshal(generator.Get("selector"), &written)
	if err != nil {
		return nil, s.Mistake(gitops.Below(field, "selector"), "this is no selector: %v", err)
	}
	return slices.DeleteFunc(results, func(p parameters) bool { return !selects(written, flatten(p)) }), nil
}

// selects is the matching of labels without their rules on spelling, which parameters need not follow.
func selects(selector metav1.LabelSelector, values labels.Set) bool {
	for key, value := range selector.MatchLabels {
		if !values.Has(key) || values[key] != value {
			return false
		}
	}
	return !slices.ContainsFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
		met := values.Has(e.Key) && (len(e.Values) == 0 || slices.Contains(e.Values, values[e.Key]))
		return met == (e.Operator == metav1.LabelSelectorOpNotIn || e.Operator == metav1.LabelSelectorOpDoesNotExist)
	})
}

func flatten(p parameters) map[string]string {
	flat := map[string]string{}
	fieldpath.EachLeaf(p, func(path fieldpath.Path, value any) {
		keys := make([]string, len(path))
		for i, step := range path {
			keys[i] = fmt.Sprint(step)
		}
		flat[strings.Join(keys, ".")] = fmt.Sprint(value)
	})
	return flat
}

// inStyle returns nested parameters in the form that the set's templates take.
func (s *set) inStyle(nested parameters) parameters {
	if s.templates.isGo {
		return nested
	}
	flat := parameters{}
	for key, value := range flatten(nested) {
		flat[key] = value
	}
	return flat
}

func (s *set) list(settings object.JSON, field fieldpath.Path) (results []parameters, _ error) {
	for _, element := range settings.Get("elements").Elements() {
		results = append(results, s.inStyle(element.Map()))
	}
	var more []parameters
	if err := yaml.Unmarshal([]byte(settings.Get("elementsYaml").Text()), &more); err != nil {
		return nil, s.templateError(gitops.Below(field, "elementsYaml"), errors.New("it is not a YAML list of mappings"))
	}
	return append(results, more...), nil
}

// matrix combines each result of one generator with those of a second, whose settings may use the first's parameters.
func (s *set) matrix(ctx context.Context, settings object.JSON, field fieldpath.Path) (results []parameters, _ error) {
	generators, field := settings.Get("generators").List(), gitops.Below(field, "generators")
	if len(generators) != 2 {
		return nil, s.Mistake(field, "a matrix takes exactly two generators, and this has %d", len(generators))
	}
	firsts, err := s.generate(ctx, generators[0], gitops.Below(field, 0))
	if err != nil {
		return nil, err
	}
	for _, first := range firsts {
		second, err := s.withParameters(generators[1], first, gitops.Below(field, 1))
		if err != nil {
			return nil, err
		}
		seconds, err := s.generate(ctx, second, gitops.Below(field, 1))
		if err != nil {
			return nil, err
		}
		for _, second := range seconds {
			results = append(results, loader.MergeMaps(second, first))
		}
		if len(results) > maxResults {
			return nil, gitops.Unknownf("its matrix has more than %d results", maxResults)
		}
	}
	return results, nil
}

// withParameters fills in a generator's settings. A git generator's values wait for its own parameters.
func (s *set) withParameters(generator object.JSON, p parameters, field fieldpath.Path) (object.JSON, error) {
	filled, at, err := s.templates.fill(generator.Delete("git", "values"), s.completed(p))
	if err != nil {
		return nil, s.templateError(gitops.Below(field, at...), err)
	}
	if values := generator.Get("git", "values"); values != nil {
		s.outer = p
		return filled.Set(values, "git", "values")
	}
	return filled, nil
}

// merge lets later generators override the results of the first that have the same mergeKeys.
func (s *set) merge(ctx context.Context, settings object.JSON, field fieldpath.Path) (results []parameters, _ error) {
	keyOf := func(p parameters) (key string) {
		flat := flatten(p)
		for _, name := range settings.Get("mergeKeys").Elements() {
			key += strconv.Quote(flat[name.Text()])
		}
		return key
	}
	places := map[string]int{}
	for i, generator := range settings.Get("generators").Elements() {
		more, err := s.generate(ctx, generator, gitops.Below(field, "generators", i))
		if err != nil {
			return nil, err
		}
		for _, p := range more {
			if at, known := places[keyOf(p)]; i == 0 {
				places[keyOf(p)], results = len(results), append(results, p)
			} else if known {
				results[at] = loader.MergeMaps(results[at], p)
			}
		}
	}
	return results, nil
}

func (s *set) git(ctx context.Context, settings object.JSON, field fieldpath.Path) (results []parameters, _ error) {
	checkout, err := s.cluster.Checkout(ctx, originOf(settings.Get("repoURL"), settings.Get("revision")))
	if err != nil {
		return nil, err
	}
	if gitops.HasPlaceholder(settings.Get("directories")) || gitops.HasPlaceholder(settings.Get("files")) {
		return nil, gitops.Unknown("only a running Argo CD knows the paths of its git generator")
	}
	prefix := settings.Get("pathParamPrefix").Text()
	directories, err := picked(settings.Get("directories"), func(pattern string) ([]string, error) { return findDirectories(checkout, pattern) })
	if err != nil {
		return nil, s.Mistake(gitops.Below(field, "directories"), "cannot list these: %v", err)
	}
	for _, dir := range directories {
		results = append(results, s.pathParameters(prefix, dir, ""))
	}
	// By default Argo CD has git match these, where a "*" also crosses a slash.
	files, err := picked(settings.Get("files"), func(pattern string) ([]string, error) { return findFiles(checkout, pattern) })
	if err != nil {
		return nil, s.Mistake(gitops.Below(field, "files"), "cannot list these: %v", err)
	}
	for _, file := range files {
		name := checkout.Relative(file)
		contents, err := s.readParameters(ctx, file)
		if err != nil {
			return nil, s.Mistake(gitops.Below(field, "files"), "%s holds neither a mapping of parameters nor a list of them", name)
		}
		if !checkout.Downloaded {
			s.uses = append(s.uses, file)
		}
		for _, content := range contents {
			p := s.inStyle(content)
			maps.Copy(p, s.pathParameters(prefix, path.Dir(name), path.Base(name)))
			results = append(results, p)
		}
	}
	for _, p := range results {
		values, at, err := s.templates.fill(settings.Get("values"), s.completed(loader.MergeMaps(s.outer, p)))
		if err != nil {
			return nil, s.templateError(gitops.Below(gitops.Below(field, "values"), at...), err)
		}
		if values.Filled() {
			maps.Copy(p, s.inStyle(parameters{"values": values.Map()}))
		}
	}
	return results, nil
}

// picked returns what some of the items' paths give and none of those with exclude does, sorted.
func picked(items object.JSON, find func(pattern string) ([]string, error)) ([]string, error) {
	included, excluded := map[string]bool{}, map[string]bool{}
	for _, item := range items.Elements() {
		paths, err := find(strings.TrimPrefix(item.Get("path").Text(), "./"))
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			included[path], excluded[path] = true, excluded[path] || isTrue(item.Get("exclude"))
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(included)), func(path string) bool { return excluded[path] }), nil
}

// findDirectories returns the folders that match a glob, by their paths from the top. Hidden ones never do.
func findDirectories(checkout gitops.Checkout, pattern string) (names []string, _ error) {
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, err
	}
	err := walkFrom(checkout, pattern, func(name string, entry fs.DirEntry) {
		if matches, _ := path.Match(pattern, name); matches && entry.IsDir() && !strings.Contains("/"+name, "/.") {
			names = append(names, name)
		}
	})
	return names, err
}

func (s *set) readParameters(ctx context.Context, file string) (list []parameters, _ error) {
	text, err := s.cluster.ReadValues(ctx, file)
	if err != nil {
		return nil, err
	}
	if single := (parameters{}); yaml.Unmarshal(text, &single) == nil {
		list = []parameters{single}
	} else if err := yaml.Unmarshal(text, &list); err != nil {
		return nil, err
	}
	for i := range list {
		list[i] = loader.MergeMaps(nil, list[i]) // an empty file or item gives a nil map
	}
	return list, nil
}

// pathParameters describes a folder, and a file in it if there is one.
func (s *set) pathParameters(prefix, dir, file string) parameters {
	about := parameters{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if file != "" {
		about["filename"], about["filenameNormalized"] = file, normalize(file)
	}
	segments := strings.Split(dir, "/")
	if s.templates.isGo {
		about["path"], about["segments"] = dir, segments
		if prefix != "" {
			return parameters{prefix: parameters{"path": about}}
		}
		return parameters{"path": about}
	}
	name := strings.TrimPrefix(prefix+".path", ".")
	flat := parameters{name: dir}
	for key, value := range about {
		flat[name+"."+key] = value
	}
	for i, segment := range segments {
		flat[fmt.Sprintf("%s[%d]", name, i)] = segment
	}
	return flat
}
