"""Starting inputs for the targets of verdict_targets.h."""

SEEDS = {
    "hosts_file": lambda: [
        b"127.0.0.1 localhost\n192.0.2.1\tnode1-ib node1.example.org # rack 1\nfe80::1%ib0 node2\n",
        b'Hosts\r\nname;address\r\n"node1";192.0.2.1/24\r\n<b>$(x);lid:4\r\n192.0.2 short\r\n',
        b"Rack,Host name,Mgmt IP,RoCE IP,Alias\nR1,node1,192.0.2.1,192.0.2.2 192.0.2.3,n1\n",
    ],
    "slurm_files": lambda: [
        b"NODELIST STATE REASON\ngpu[01-04] idle~ none\ngpu05|drained*|fabscope host port-down/gpu05/mlx5_0:1 down\n",
        b'# off\r\n"gpu[01-04,7]";login1\r\nrack[1-2]n[1-8]\r\n',
    ],
}
