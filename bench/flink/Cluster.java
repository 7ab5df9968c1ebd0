import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.core.execution.PipelineExecutorFactory;
import org.apache.flink.core.execution.PipelineExecutorServiceLoader;
import org.apache.flink.runtime.executiongraph.ArchivedExecutionGraph;
import org.apache.flink.runtime.messages.webmonitor.ClusterOverview;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;

/** A Flink cluster inside this process, bound to 127.0.0.1, which runs and times jobs. */
final class Cluster implements PipelineExecutorServiceLoader, PipelineExecutorFactory {
    private Configuration config;
    private MiniCluster cluster;

    /** Has no effect once the cluster has started, which its first job makes it do. */
    void configure(Configuration config) {
        this.config = config;
    }

    MiniCluster started() throws Exception {
        if (cluster == null) {
            Configuration c = new Configuration(config);
            for (String key : List.of("rest.address", "rest.bind-address", "jobmanager.rpc.address",
                    "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host")) {
                c.setString(key, "127.0.0.1");
            }
            c.setString("rest.bind-port", "0");
            c.setString("web.submit.enable", "false");
            cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                    .setConfiguration(c)
                    .setCommonBindAddress("127.0.0.1")
                    .setNumTaskManagers(1)
                    .setNumSlotsPerTaskManager(c.get(CoreOptions.DEFAULT_PARALLELISM))
                    .build());
            cluster.start();
        }
        return cluster;
    }

    /**
     * Runs a query into a blackhole, and returns a report in JSON. Its time is from RUNNING to
     * FINISHED: a closing checkpoint counts, and planning does not. At the limit it is stopped.
     */
    String time(Table query, Duration limit) throws Exception {
        System.gc();
        RowCounters.reset();
        JobClient job = query.executeInsert(TableDescriptor.forConnector("blackhole").build()).getJobClient().orElseThrow();
        boolean stopped = !endsWithin(job, limit);
        long read = RowCounters.total("in");
        if (stopped) {
            job.cancel().exceptionally(endedMeanwhile -> null).get();
            cluster.requestJobResult(job.getJobID()).get();
        }
        ArchivedExecutionGraph graph = graph(job);
        long millis = stopped ? limit.toMillis()
                : graph.getStatusTimestamp(JobStatus.FINISHED) - graph.getStatusTimestamp(JobStatus.RUNNING);
        return String.format(Locale.ROOT,
                "{\"seconds\":%.3f,\"stopped\":%b,\"rows_in\":%d,\"rows_out\":%d,\"late_rows\":%d,\"stages\":%d,\"backend\":\"%s\"}",
                millis / 1e3, stopped, read, RowCounters.total("out"), RowCounters.total("late"),
                graph.getAllVertices().size(), graph.getStateBackendName().orElse(""));
    }

    /** Waits until a job has ended, or has been RUNNING for so long. */
    private boolean endsWithin(JobClient job, Duration limit) throws Exception {
        Future<?> result = job.getJobExecutionResult();
        for (long millis = limit.toMillis(); millis > 0; ) {
            try {
                result.get(millis, TimeUnit.MILLISECONDS);
                return true;
            } catch (TimeoutException e) {
                long start = graph(job).getStatusTimestamp(JobStatus.RUNNING);
                if (start != 0) millis = start + limit.toMillis() - System.currentTimeMillis();
            }
        }
        return false;
    }

    /** A job that has ended may hold its slots a while longer, and the next would fail for want of them. */
    private MiniCluster vacant() throws Exception {
        for (;; Thread.sleep(10)) {
            ClusterOverview slots = started().requestClusterOverview().get();
            if (slots.getNumSlotsAvailable() == slots.getNumSlotsTotal()) return cluster;
        }
    }

    private ArchivedExecutionGraph graph(JobClient job) throws Exception {
        return cluster.getArchivedExecutionGraph(job.getJobID()).get();
    }

    @Override
    public PipelineExecutor getExecutor(Configuration unused) {
        return (pipeline, jobConfig, loader) -> {
            StreamGraph graph = (StreamGraph) pipeline;
            graph.setJobId(new JobID());
            graph.serializeUserDefinedInstances();
            return vacant().submitJob(graph).thenApply(submitted -> new MiniClusterJobClient(
                    submitted.getJobID(), cluster, loader, MiniClusterJobClient.JobFinalizationBehavior.NOTHING));
        };
    }

    @Override public String getName() { return "in-process"; }
    @Override public boolean isCompatibleWith(Configuration unused) { return true; }
    @Override public PipelineExecutorFactory getExecutorFactory(Configuration unused) { return this; }
    @Override public Stream<String> getExecutorNames() { return Stream.of(getName()); }
}
