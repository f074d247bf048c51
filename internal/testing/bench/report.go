package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
)

// report holds the cells of each table.
type report struct {
	peers, scale, growth, scripts, guests, costs, baseline [][]string
	notes, missing                                         []string
}

func (r *report) compare(work string, kx figure, peers ...figure) {
	if len(peers) == 0 {
		r.peers = append(r.peers, []string{work, kx.String(), "", "", ""})
	}
	ours := kx.String()
	for _, peer := range peers {
		r.peers = append(r.peers, []string{work, ours, peer.name, peer.String(), fmt.Sprintf("%.2f×", peer.wall.Seconds()/kx.wall.Seconds())})
		work, ours = "", ""
	}
}

func (r *report) scaled(work string, small, large figure) {
	time, memory := large.wall.Seconds()/small.wall.Seconds(), float64(large.peak)/float64(small.peak)
	r.scale = append(r.scale, []string{work, small.String(), large.String(), fmt.Sprintf("%.1f×", time), fmt.Sprintf("%.1f×", memory)})
}

func (r *report) guest(language string, cold, warm []figure) {
	r.guests = append(r.guests, []string{language, cold[0].String(), cold[1].String(), warm[0].String(), warm[1].String()})
}

func (f figure) String() string {
	text := fmt.Sprintf("%.3g s", f.wall.Seconds())
	if f.peak > 0 {
		text += fmt.Sprintf(", %d MB", f.peak/1e6)
	}
	if f.once {
		text += " (one run)"
	}
	return text
}

func (b *bench) print(w io.Writer) {
	table(w, b.report.peers, "Work", "kx", "Peer", "Peer's figure", "kx is faster by")
	for _, note := range b.report.notes {
		fmt.Fprintf(w, "%s\n\n", note)
	}
	table(w, b.report.scripts, "A script on one object", "Empty cache", "Warm cache")
	table(w, b.report.scale, "Objects", "Smaller", "Larger", "Time", "Memory")
	table(w, b.report.growth, "What grows", "Size", "CPU", "CPU at ten times the size", "Growth")
	table(w, b.report.costs, "Work", "CPU", "Compared with", "CPU", "Ratio")
	warm := count(10_000/b.divisor) + " objects, warm: "
	table(w, b.report.guests, "Guest", "One object, cold compile: wazero", "wasmtime", warm+"wazero", "wasmtime")
	table(w, b.report.baseline, "Row", "Run", "kx at its fastest", "The baseline at its fastest", "Ratio")
	if len(b.report.missing) > 0 {
		fmt.Fprintf(w, "Not measured, or only in part: %s.\n\n", strings.Join(b.report.missing, ", "))
	}
	fmt.Fprintf(w, "Median wall time and highest peak of resident memory; runs of each: %d. %s.\n%s.\n", b.runs, hardware(), versions())
}

func table(w io.Writer, rows [][]string, header ...string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(w, "| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, cells := range rows {
		fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
	}
	fmt.Fprintln(w)
}

func hardware() string {
	text := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	info, _ := os.ReadFile("/proc/cpuinfo")
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		text += " of " + string(model[1])
	}
	return text
}

// versions lists the tools on PATH that tell theirs.
func versions() string {
	found := []string{runtime.Version()}
	for _, command := range [][]string{
		{"kube-apiserver", "--version"}, {"etcd", "--version"}, {"kubectl", "version", "--client"}, {"helm", "version", "--short"},
		{"kustomize", "version"}, {"yq", "--version"}, {"kubeconform", "-v"}, {"cargo", "--version"}, {"helmfile", "--version"},
	} {
		output, _ := exec.Command(command[0], command[1:]...).Output()
		if version := regexp.MustCompile(`\d+\.\d+(\.\d+)?`).Find(output); version != nil {
			found = append(found, command[0]+" "+string(version))
		}
	}
	return strings.Join(found, ", ")
}
