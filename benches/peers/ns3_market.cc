// The packets of the `scale` scenario in ns-3, and nothing else: no houses, auction or checks.
//
// In each round every home sends a UDP bid up the tree, and later the server answers each bidder.
// ns-3 is set up to be as fast as it can: static routes, no IPv6, no queue discs and no tracing.
//
// Usage: ns3_market HOMES ROUNDS

#include "ns3/inet-socket-address.h"
#include "ns3/internet-stack-helper.h"
#include "ns3/ipv4-address-helper.h"
#include "ns3/ipv4-static-routing-helper.h"
#include "ns3/point-to-point-helper.h"
#include "ns3/simulator.h"
#include "ns3/string.h"
#include "ns3/udp-socket-factory.h"

#include <cstdio>
#include <cstdlib>
#include <vector>

using namespace ns3;

namespace {

struct Link {
    const char* rate;
    const char* delay;
};

constexpr Link ACCESS{"1Mbps", "5ms"}, BACKHAUL{"100Mbps", "2ms"}, CORE{"1Gbps", "1ms"};
constexpr int HOMES_PER_ROUTER = 50, MESSAGE_BYTES = 64, PORT = 9000;
constexpr int PERIOD_S = 300, BID_WINDOW_S = 10;
// 10.0.0.0. Each router has a /24 of it, and each link a /30 of that.
constexpr uint32_t NETWORK = 10u << 24;
constexpr int MOST_HOMES = 65535 * HOMES_PER_ROUTER;

class Tree {
  public:
    Tree() {
        stack.SetIpv6StackInstall(false);
        stack.SetRoutingHelper(routing);
    }

    Ptr<Node> AddNode() {
        auto node = CreateObject<Node>();
        stack.Install(node);
        return node;
    }

    // The child sends everything to its parent. Its interface is the first of the two.
    Ipv4InterfaceContainer Hang(Ptr<Node> child, Ptr<Node> parent, Link link, uint32_t subnet) {
        PointToPointHelper wire;
        wire.DisableFlowControl();
        wire.SetDeviceAttribute("DataRate", StringValue(link.rate));
        wire.SetChannelAttribute("Delay", StringValue(link.delay));
        wire.SetQueue("ns3::DropTailQueue", "MaxSize", StringValue("1000000p"));
        Ipv4AddressHelper addresses(Ipv4Address(subnet), "/30");
        auto ends = addresses.Assign(wire.Install(child, parent));
        auto [ip, interface] = ends.Get(0);
        routing.GetStaticRouting(ip)->SetDefaultRoute(ends.GetAddress(1), interface);
        return ends;
    }

    Ptr<Node> AddRouter(Ptr<Node> core, uint32_t block) {
        auto router = AddNode();
        auto ends = Hang(router, core, BACKHAUL, block);
        auto [ip, interface] = ends.Get(1);
        auto routes = routing.GetStaticRouting(ip);
        routes->AddNetworkRouteTo(Ipv4Address(block), "/24", ends.GetAddress(0), interface);
        return router;
    }

  private:
    Ipv4StaticRoutingHelper routing;
    InternetStackHelper stack;
};

class Market {
  public:
    long replies = 0;

    explicit Market(int count) {
        Tree tree;
        auto core = tree.AddNode(), host = tree.AddNode();
        InetSocketAddress address(tree.Hang(host, core, CORE, NETWORK).GetAddress(0), PORT);
        server = Open(host, &Market::TakeBids);
        server->Bind(InetSocketAddress(Ipv4Address::GetAny(), PORT));

        Ptr<Node> router;
        for (int home = 0; home < count; ++home) {
            uint32_t block = NETWORK + 256 * (1 + home / HOMES_PER_ROUTER);
            int seat = home % HOMES_PER_ROUTER;
            if (seat == 0) {
                router = tree.AddRouter(core, block);
            }
            auto node = tree.AddNode();
            tree.Hang(node, router, ACCESS, block + 4 * (1 + seat));
            homes.push_back(Open(node, &Market::TakeReplies));
            homes.back()->Bind();
            homes.back()->Connect(address);
        }
    }

    void Bid(int roundsLeft) {
        for (auto& home : homes) {
            home->Send(Create<Packet>(MESSAGE_BYTES));
        }
        Simulator::Schedule(Seconds(BID_WINDOW_S), &Market::Answer, this);
        if (roundsLeft > 1) {
            Simulator::Schedule(Seconds(PERIOD_S), &Market::Bid, this, roundsLeft - 1);
        }
    }

  private:
    Ptr<Socket> Open(Ptr<Node> node, void (Market::*receive)(Ptr<Socket>)) {
        auto socket = Socket::CreateSocket(node, UdpSocketFactory::GetTypeId());
        socket->SetRecvCallback(MakeCallback(receive, this));
        return socket;
    }

    void TakeBids(Ptr<Socket> socket) {
        Address sender;
        while (socket->RecvFrom(sender)) {
            bidders.push_back(sender);
        }
    }

    void Answer() {
        for (const auto& bidder : bidders) {
            server->SendTo(Create<Packet>(MESSAGE_BYTES), 0, bidder);
        }
        bidders.clear();
    }

    void TakeReplies(Ptr<Socket> socket) {
        while (socket->Recv()) {
            ++replies;
        }
    }

    Ptr<Socket> server;
    std::vector<Ptr<Socket>> homes;
    std::vector<Address> bidders;
};

} // namespace

int main(int argc, char** argv) {
    int homes = argc == 3 ? std::atoi(argv[1]) : 0, rounds = argc == 3 ? std::atoi(argv[2]) : 0;
    if (homes < 1 || homes > MOST_HOMES || rounds < 1) {
        std::fputs("usage: ns3_market HOMES ROUNDS\n", stderr);
        return 2;
    }
    Market market(homes);
    Simulator::Schedule(Seconds(1), &Market::Bid, &market, rounds);
    Simulator::Run();

    long bids = long{homes} * rounds;
    unsigned long events = Simulator::GetEventCount();
    std::printf("%ld of %ld bids answered, in %lu events\n", market.replies, bids, events);
    std::fflush(stdout);
    // Taking the nodes apart would be charged to ns-3, and is no part of the work.
    std::_Exit(market.replies == bids ? 0 : 1);
}
