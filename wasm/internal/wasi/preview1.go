package wasi

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
)

// Module is the name under which guests import Preview1.
const Module = "wasi_snapshot_preview1"

const (
	errNone         = 0
	errBadFile      = 8
	errFault        = 21
	errInvalid      = 28
	errNotSupported = 58
	errSeekOnPipe   = 70
)

const (
	stdin = iota
	stdout
	stderr
)

// arguments is argv. Some programs cannot do without a name.
const arguments = "transform\x00"

// Preview1 holds every function of WASI preview 1, so that any program links. Most of them refuse.
var Preview1 = map[string]Function{
	"args_get":          {"ii:i", argsGet},
	"args_sizes_get":    {"ii:i", sizes(1, len(arguments))},
	"environ_get":       {"ii:i", returns(errNone)},
	"environ_sizes_get": {"ii:i", sizes(0, 0)},
	"clock_res_get":     {"ii:i", clockResolution},
	"clock_time_get":    {"iIi:i", clockTime},
	"poll_oneoff":       {"iiii:i", poll},
	"random_get":        {"ii:i", randomGet},
	"proc_exit":         {"i:", exit},
	"proc_raise":        {"i:i", returns(errNotSupported)},
	"sched_yield":       {":i", returns(errNone)},

	"fd_read":               {"iiii:i", read},
	"fd_write":              {"iiii:i", write},
	"fd_fdstat_get":         {"ii:i", descriptorStatus},
	"fd_filestat_get":       {"ii:i", fileStatus},
	"fd_close":              {"i:i", onStream(errNone)},
	"fd_sync":               {"i:i", onStream(errNone)},
	"fd_datasync":           {"i:i", onStream(errNone)},
	"fd_fdstat_set_flags":   {"ii:i", onStream(errNone)},
	"fd_seek":               {"iIii:i", onStream(errSeekOnPipe)},
	"fd_tell":               {"ii:i", onStream(errSeekOnPipe)},
	"fd_pread":              {"iiiIi:i", onStream(errSeekOnPipe)},
	"fd_pwrite":             {"iiiIi:i", onStream(errSeekOnPipe)},
	"fd_advise":             {"iIIi:i", onStream(errSeekOnPipe)},
	"fd_allocate":           {"iII:i", onStream(errSeekOnPipe)},
	"fd_fdstat_set_rights":  {"iII:i", onStream(errNotSupported)},
	"fd_filestat_set_size":  {"iI:i", onStream(errNotSupported)},
	"fd_filestat_set_times": {"iIIi:i", onStream(errNotSupported)},
	"fd_renumber":           {"ii:i", onStream(errNotSupported)},
	"fd_prestat_get":        {"ii:i", returns(errBadFile)},
	"fd_prestat_dir_name":   {"iii:i", returns(errBadFile)},

	"fd_readdir":              {"iiiIi:i", denies("files")},
	"path_create_directory":   {"iii:i", denies("files")},
	"path_filestat_get":       {"iiiii:i", denies("files")},
	"path_filestat_set_times": {"iiiiIIi:i", denies("files")},
	"path_link":               {"iiiiiii:i", denies("files")},
	"path_open":               {"iiiiiIIii:i", denies("files")},
	"path_readlink":           {"iiiiii:i", denies("files")},
	"path_remove_directory":   {"iii:i", denies("files")},
	"path_rename":             {"iiiiii:i", denies("files")},
	"path_symlink":            {"iiiii:i", denies("files")},
	"path_unlink_file":        {"iii:i", denies("files")},
	"sock_accept":             {"iii:i", denies("sockets")},
	"sock_recv":               {"iiiiii:i", denies("sockets")},
	"sock_send":               {"iiiii:i", denies("sockets")},
	"sock_shutdown":           {"ii:i", denies("sockets")},
}

type handler = func(*Process, memory, []uint64) uint32

func returns(errno uint32) handler {
	return func(*Process, memory, []uint64) uint32 { return errno }
}

// onStream answers for the three streams. No other descriptor exists.
func onStream(errno uint32) handler {
	return func(_ *Process, _ memory, args []uint64) uint32 {
		if args[0] > stderr {
			return errBadFile
		}
		return errno
	}
}

func denies(what string) handler {
	return func(p *Process, _ memory, _ []uint64) uint32 {
		p.Denied = what
		return errBadFile
	}
}

func sizes(count, bytes int) handler {
	return func(_ *Process, m memory, args []uint64) uint32 {
		return cmp.Or(m.put32(args[0], count), m.put32(args[1], bytes))
	}
}

func argsGet(_ *Process, m memory, args []uint64) uint32 {
	return cmp.Or(m.put32(args[0], int(args[1])), m.put(args[1], []byte(arguments)))
}

func exit(p *Process, _ memory, args []uint64) uint32 {
	p.stop(Exit(args[0]))
	return 0
}

func randomGet(p *Process, m memory, args []uint64) uint32 {
	buffer, ok := m.slice(args[0], args[1])
	if !ok {
		return errFault
	}
	if !p.Drew {
		var seed [32]byte
		binary.LittleEndian.PutUint64(seed[:], p.Seed)
		p.Drew = p.RuntimeDraws == 0
		if p.Drew {
			binary.LittleEndian.PutUint64(seed[8:], 1+p.Variant)
		} else {
			p.RuntimeDraws--
		}
		p.random = rand.NewChaCha8(seed)
	}
	p.inChunks(len(buffer), func(from, to int) { _, _ = p.random.Read(buffer[from:to]) })
	return errNone
}

// read fills one buffer at most, which lets Stdin decide how far the guest reads ahead.
func read(p *Process, m memory, args []uint64) uint32 {
	if args[0] != stdin {
		return errBadFile
	}
	n := 0
	errno := m.buffers(args[1], args[2], func(buffer []byte) bool {
		n, _ = p.Stdin.Read(buffer) // The only error is the end, which WASI reports as no bytes.
		return false
	})
	return cmp.Or(errno, m.put32(args[3], n))
}

func write(p *Process, m memory, args []uint64) uint32 {
	stream := p.Stdout
	if args[0] == stderr {
		stream = p.Stderr
	} else if args[0] != stdout {
		return errBadFile
	}
	total := 0
	errno := m.buffers(args[1], args[2], func(buffer []byte) bool {
		p.inChunks(len(buffer), func(from, to int) {
			n, err := stream.Write(buffer[from:to])
			total += n
			p.stop(err)
		})
		return p.Stopped == nil
	})
	return cmp.Or(errno, m.put32(args[3], total))
}

// descriptorStatus describes a pipe: of unknown type, and so no terminal.
func descriptorStatus(_ *Process, m memory, args []uint64) uint32 {
	const rightsAt, mayRead, mayWrite = 8, 1 << 1, 1 << 6
	var status [24]byte
	switch args[0] {
	case stdin:
		status[rightsAt] = mayRead
	case stdout, stderr:
		status[rightsAt] = mayWrite
	default:
		return errBadFile
	}
	return m.put(args[1], status[:])
}

func fileStatus(_ *Process, m memory, args []uint64) uint32 {
	if args[0] > stderr {
		return errBadFile
	}
	return m.put(args[1], make([]byte, 64))
}
