// This guest uses no SDK. Its first line says what to do, or for the each protocol is ignored; then each line does.
package main

import (
	"bufio"
	"crypto/rand"
	"os"
	"strconv"
	"strings"
	"time"
)

var kept [][]byte

func main() {
	in, out := bufio.NewScanner(os.Stdin), bufio.NewWriter(os.Stdout)
	defer out.Flush()
	in.Buffer(nil, 1<<24)
	in.Scan()
	buffered := in.Text() == "buffered"
	for count := 0; in.Scan(); count++ {
		out.WriteString(answer(in.Text(), count))
		if !buffered {
			out.Flush()
		}
	}
}

func answer(line string, count int) string {
	switch command, argument, _ := strings.Cut(line, " "); command {
	case "spin":
		for {
		}
	case "panic":
		panic("boom")
	case "silent":
		return ""
	case "twice":
		return "{}\n{}\n"
	case "raw":
		text, _ := strconv.Unquote(argument)
		return text
	case "log":
		os.Stderr.WriteString(argument + "\n")
	case "hold":
		mebibytes, _ := strconv.Atoi(argument)
		kept = append(kept, make([]byte, mebibytes<<20))
	case "sleep":
		duration, _ := time.ParseDuration(argument)
		time.Sleep(duration)
		return time.Now().UTC().Format(time.RFC3339) + "\n"
	case "read":
		_, err := os.ReadFile(argument)
		exitOn(err)
	case "write":
		exitOn(os.WriteFile(argument, nil, 0o644))
	case "environment":
		return "[" + strings.Join(append(os.Environ(), os.Args...), " ") + "]\n"
	case "chance":
		order := ""
		for key := range map[string]bool{"a": true, "b": true, "c": true, "d": true} {
			order += key
		}
		return strings.Join([]string{rand.Text(), time.Now().String(), order, strconv.Itoa(count)}, " ") + "\n"
	}
	return line + "\n"
}

func exitOn(err error) {
	if err != nil {
		os.Stderr.WriteString(err.Error())
		os.Exit(3)
	}
}
