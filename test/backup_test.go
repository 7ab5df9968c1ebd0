package test

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ebb/test/ebbserver"
	"ebb/test/wait"
)

const (
	backupSchema = `CREATE STREAM e (k int, v bigint, note text);
		CREATE TABLE t (k int PRIMARY KEY, note text);
		CREATE MATERIALIZED VIEW totals AS SELECT k, sum(v) FROM e GROUP BY k`
	backupSummary = "SELECT (SELECT count(*) FROM e), (SELECT sum(v) FROM e), (SELECT sum(sum) FROM totals), (SELECT count(note) FROM t), now()"
)

// writeRound commits rows that lie in the log, and rows that lie in block files.
func writeRound(c client, n int) {
	c.must(fmt.Sprintf("INSERT INTO e SELECT i %% 100, i + %d, md5(i::text) FROM generate_series(1, 6000) i", n),
		fmt.Sprintf("INSERT INTO t SELECT i + %d * 6000, md5(i::text) FROM generate_series(1, 6000) i", n),
		fmt.Sprintf("INSERT INTO e VALUES (1, %d, 'small')", n))
}

func checkpointCommand(t *testing.T, args ...string) string {
	t.Helper()
	output, err := ebbserver.Run(binary(t), append([]string{"checkpoint"}, args...)...)
	check(t, err)
	return output
}

func checkpointRefuses(t *testing.T, want string, args ...string) {
	t.Helper()
	if output, err := ebbserver.Run(binary(t), append([]string{"checkpoint"}, args...)...); err == nil || !strings.Contains(output, want) {
		t.Fatalf("ebb checkpoint %s: want a failure with %q, got %v:\n%s", args, want, err, output)
	}
}

// restored serves what a restore with these arguments makes.
func restored(t *testing.T, args ...string) client {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "restored")
	checkpointCommand(t, append([]string{"restore", "--to", dir}, args...)...)
	return serveFolder(t, dir)
}

func serveFolder(t *testing.T, dir string, flags ...string) client {
	t.Helper()
	return connect(t, startEbb(t, slices.Concat(manualCheckpoints, []string{"--data", dir, "--reset-password", "--workers", "3"}, flags)...).URL())
}

const allArchived = "SELECT bool_and(archived) FROM ebb_checkpoints"

func pathsUnder(t *testing.T, dir string) (paths []string) {
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestRestoreBesideAServer(t *testing.T) {
	t.Parallel()
	archive := t.TempDir()
	server := startEbb(t, append(manualCheckpoints, "--archive", archive)...)
	c := connect(t, server.URL())
	c.must(backupSchema)
	var states [][]string
	for n, then := range []string{"CREATE CHECKPOINT monday", "CHECKPOINT", "SELECT", "CHECKPOINT", "SELECT"} {
		c.must("SELECT ebb_advance_clock('1 hour')")
		writeRound(c, n)
		states = append(states, c.must(then, backupSummary))
		c.await(allArchived)
	}
	id := c.must("SELECT min(id) FROM ebb_checkpoints WHERE name IS NULL")[0]

	for _, source := range [][]string{{"--data", server.Dir()}, {"--archive", archive}} {
		if list := checkpointCommand(t, append([]string{"list"}, source...)...); strings.Count(list, "\n") != 4 || !strings.Contains(list, "monday") {
			t.Fatalf("%s lists:\n%s", source, list)
		}
		checkpointCommand(t, append([]string{"verify", "monday"}, source...)...)
		restored(t, append(source, "monday")...).expect(backupSummary, states[0]...)
		restored(t, source...).expect(backupSummary, states[3]...)
		between := restored(t, append(source, "--until", "2030-01-01 03:30:00", id)...)
		between.expect(backupSummary, strings.Replace(states[2][0], "03:00:00", "03:30:00", 1))
		writeRound(between, 9)
		between.expectSame("TABLE totals", "SELECT k, sum(v) FROM e GROUP BY k")
		checkpointRefuses(t, "choose an earlier one", append([]string{"restore", "--to", t.TempDir(), "--until", "2030-01-01 01:30:00", id}, source...)...)
		checkpointRefuses(t, "no checkpoint", append([]string{"verify", "tuesday"}, source...)...)
	}
	restored(t, "--data", server.Dir(), "--until", "2031-01-01").expect(backupSummary, states[4]...)
	checkpointRefuses(t, "covers only the time up to 2030-01-01T04:00:00Z", "restore", "--archive", archive, "--to", t.TempDir(), "--until", "2031-01-01")
	checkpointRefuses(t, "not empty", "restore", "--archive", archive, "--to", server.Dir())

	for range 3 {
		c.must("INSERT INTO t VALUES (0, NULL) ON CONFLICT (k) DO UPDATE SET note = NULL", "CHECKPOINT")
	}
	checkpointRefuses(t, "no longer has the commits", "restore", "--data", server.Dir(), "--to", t.TempDir(), "--until", "2030-01-01 02:30:00", "monday")
	c.expect(backupSummary, states[4]...)
	c.expect("SELECT message FROM ebb_errors")
}

func TestVerifyNamesEachDamagedFile(t *testing.T) {
	t.Parallel()
	archive := t.TempDir()
	server := startEbb(t, append(manualCheckpoints, "--archive", archive)...)
	c := connect(t, server.URL())
	c.must(backupSchema)
	writeRound(c, 1)
	c.must("CREATE CHECKPOINT kept")
	c.await(allArchived)
	server.Kill()

	index, err := os.ReadFile(pathsUnder(t, filepath.Join(archive, "checkpoints"))[0])
	check(t, err)
	parts := slices.DeleteFunc(pathsUnder(t, filepath.Join(archive, "parts")), func(path string) bool {
		return !strings.Contains(string(index), filepath.Base(path))
	})
	for source, paths := range map[string][]string{"--data=" + server.Dir(): pathsUnder(t, filepath.Join(server.Dir(), "checkpoints")), "--archive=" + archive: parts} {
		if len(paths) < 5 {
			t.Fatalf("%s has only %q", source, paths)
		}
		for i, path := range paths {
			content, err := os.ReadFile(path)
			check(t, err)
			damaged := []byte("x")
			if len(content) > 0 {
				damaged = slices.Clone(content)
				damaged[(len(content)-1)*i/(len(paths)-1)] ^= 4
			}
			check(t, os.WriteFile(path, damaged, 0o600))
			checkpointRefuses(t, path, "verify", source)
			to := filepath.Join(t.TempDir(), "new")
			checkpointRefuses(t, path, "restore", source, "--to", to)
			if _, err := os.Stat(to); err == nil {
				t.Fatalf("a restore that failed has left %q", pathsUnder(t, to))
			}
			check(t, os.WriteFile(path, content, 0o600))
		}
		checkpointCommand(t, "verify", source, "kept")
		last := paths[len(paths)-1]
		check(t, os.Remove(last))
		checkpointRefuses(t, last, "verify", source, "kept")
	}
}

func TestUnfinishedRestoreIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "restoring"), nil, 0o600))
	if _, err := ebbserver.Start(binary(t), "--data", dir); err == nil || !strings.Contains(err.Error(), "has not finished") {
		t.Fatalf("got %v", err)
	}
}

func TestHistoryKeepsOneADay(t *testing.T) {
	t.Parallel()
	archive := t.TempDir()
	server := startEbb(t, append(manualCheckpoints, "--checkpoints-retained", "2", "--archive", archive)...)
	check(t, server.Stop())
	check(t, server.Restart("--checkpoint-history", "3d"))
	c := connect(t, server.URL())
	c.must("CREATE STREAM e (n int) WITH (retention = '1 hour')")
	for n := range 15 {
		c.must("SELECT ebb_advance_clock('8 hours')", fmt.Sprintf("INSERT INTO e VALUES (%d)", n), "CHECKPOINT")
	}
	check(t, server.Stop())
	check(t, server.Restart()) // To forget the flag loses nothing.
	c = connect(t, server.URL())
	c.must("CHECKPOINT")
	const times = "SELECT to_char(completed_at, 'DD HH24') FROM ebb_checkpoints ORDER BY id"
	c.expect(times, "03 16", "04 16", "05 16", "06 00", "06 00")
	wait.For(t, func() error {
		if local, remote := checkpointCommand(t, "list", "--data", server.Dir()), checkpointCommand(t, "list", "--archive", archive); local != remote {
			return fmt.Errorf("the folder has\n%s\nand the archive\n%s", local, remote)
		}
		return nil
	})
	// The stream has long since dropped that day's files.
	oldest := c.must("SELECT min(id) FROM ebb_checkpoints")[0]
	restored(t, "--data", server.Dir(), oldest).expect("TABLE e", "7")
	restored(t, "--archive", archive, oldest).expect("TABLE e", "7")

	check(t, server.Stop())
	check(t, server.Restart("--checkpoint-history", "off"))
	c = connect(t, server.URL())
	c.must("CHECKPOINT")
	c.expect(times, "06 00", "06 00")
}

func TestOnlyItsOwnFolderWritesToAnArchive(t *testing.T) {
	t.Parallel()
	archive, copied, restoredDir := t.TempDir(), t.TempDir(), t.TempDir()
	server := startEbb(t, append(manualCheckpoints, "--archive", archive)...)
	connect(t, server.URL()).must("CREATE TABLE t (n int)", "CREATE CHECKPOINT precious")
	check(t, server.Stop())
	check(t, os.CopyFS(copied, os.DirFS(server.Dir())))
	check(t, server.Restart())
	connect(t, server.URL()).must("INSERT INTO t VALUES (1)")
	check(t, server.Stop())
	checkpointCommand(t, "restore", "--archive", archive, "--to", restoredDir)

	before := checkpointCommand(t, "list", "--archive", archive)
	for _, name := range []string{"checkpoints", "journal"} {
		check(t, os.RemoveAll(filepath.Join(server.Dir(), name)))
	}
	for _, dir := range []string{copied, restoredDir, t.TempDir(), server.Dir()} {
		c := serveFolder(t, dir, "--archive", archive)
		c.must("DROP CHECKPOINT IF EXISTS precious", "CREATE TABLE other (n int)", "CHECKPOINT")
		c.await("SELECT count(*) > 0 FROM ebb_errors WHERE message LIKE '%so nothing is uploaded%'")
		c.expect("SELECT count(*) FROM ebb_checkpoints WHERE archived", "0")
	}
	if after := checkpointCommand(t, "list", "--archive", archive); after != before {
		t.Fatalf("the archive had\n%s\nand has\n%s", before, after)
	}
}

func TestArchiveTroubleHoldsNothingUp(t *testing.T) {
	t.Parallel()
	const key, secret = "AKIAKEY", "very/secret+word"
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer silent.Close()
	quoting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<Error><Code>AccessDenied</Code><Message>no entry for %s with %s</Message></Error>", key, secret)
	}))
	defer quoting.Close()
	blocked := filepath.Join(t.TempDir(), "blocked")
	check(t, os.WriteFile(blocked, nil, 0o600))
	s3 := "s3://" + key + ":" + secret + "@bucket/ebb?region=here&endpoint="

	for url, want := range map[string]string{s3 + "http://" + silent.Addr().String(): "", s3 + quoting.URL: "no entry for", blocked: "not a directory"} {
		server := startEbb(t, append(manualCheckpoints, "--archive", url)...)
		c := connect(t, server.URL())
		c.must("CREATE TABLE t (n int)")
		for range 5 {
			c.must("INSERT INTO t VALUES (1)", "CHECKPOINT")
		}
		c.expect("SELECT count(*) FROM ebb_checkpoints WHERE NOT archived", "3")
		if want != "" {
			c.await("SELECT count(*) > 0 FROM ebb_errors WHERE message LIKE 'archiving failed%" + want + "%'")
		}
		if shown := fmt.Sprint(c.must("TABLE ebb_errors"), server.Log()); strings.Contains(shown, key) || strings.Contains(shown, "secret+word") {
			t.Errorf("a credential shows in %s", shown)
		}
		if url == blocked {
			check(t, os.Remove(blocked))
			c.await(allArchived)
			restored(t, "--archive", blocked).expect("SELECT count(*) FROM t", "5")
		}
	}
}
